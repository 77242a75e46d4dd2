/** The top of the page: the job, what its trace lacks, and the findings. */

import { button, byId, definitions, make } from "./dom.js";
import { count, counted, duration, moment } from "./format.js";

/**
 * @typedef {import("./data.js").Block} Block
 * @typedef {object} Finding A row of `ranktrace.findings`.
 * @property {string} text
 * @property {string} name
 * @property {number} rank The one to look at.
 * @property {number} waiter The one that waited from `start` to `end`, or -1.
 * @property {number} start
 * @property {number} end
 * @property {number} caveat
 */

/** What the options or the page's size left out. @param {Block} overview */
function choice({ about, tables }) {
  const [first, last] = about.extent;
  const time = about.chosenTime && `the time from ${moment(first, 1e3)} to ${moment(last, 1e3)}`;
  const chosen = [about.chosenRanks, time].filter(Boolean).join(" and ");

  return [
    chosen && `This page shows only ${chosen}. The findings are not limited to that.`,
    about.analysedInPart &&
      "Waits and the critical path were found for a part of the run alone, to save memory.",
    about.ranksLeftOut &&
      `The timeline has ${count(tables.ranks.length)} ranks and leaves out ` +
        `${count(about.ranksLeftOut)}, which the other views include. Choose them with --ranks.`,
    about.linesLeftOut &&
      `${counted(about.linesLeftOut, "more line")} did not fit: see ranktrace summary --json.`,
  ].filter(Boolean);
}

/**
 * @param {Block} overview
 * @param {((finding: Finding) => unknown) | null} jump Null if there is no timeline.
 */
export function showOverview(overview, jump) {
  const { about, tables } = overview;
  const [first, last] = about.extent;
  document.title = `${about.title} · ranktrace`;
  byId("title").textContent = about.title;
  byId("headline").textContent = about.headline + (jump ? `, ${duration(last - first)}` : "");

  const ranks = new Set(tables.ranks.numbers("rank"));
  const findings = /** @type {Finding[]} */ (tables.findings.rows());
  for (const finding of findings) {
    const placed = finding.start >= 0 || !finding.caveat;
    const inTime = finding.start < 0 || (finding.start <= last && finding.end >= first);
    const inRanks = finding.rank < 0 || ranks.has(finding.rank) || ranks.has(finding.waiter);
    const item = make("li");
    if (jump && placed && inTime && inRanks) {
      item.append(button(finding.text, () => jump(finding), "finding"));
    } else {
      const outside = jump && placed ? " (Its place is outside this page.)" : "";
      item.append(finding.text, make("span", "faint", outside));
    }
    byId(finding.caveat ? "caveats" : "found").append(item);
  }
  byId("caveats").append(...choice(overview).map((text) => make("li", "", text)));
  const notes = tables.notes.rows().map(({ text }) => text);
  const any = findings.some((finding) => !finding.caveat);
  if (!any) notes.unshift("No findings: no rank stands out in what was recorded.");
  byId("notes").append(...notes.map((text) => make("li", "", text)));
  byId("findings-hint").textContent =
    any && jump ? "Click one to see its worst moment in the timeline." : "";
}

/** @param {HTMLElement} panel @param {Block} overview */
export function showFacts(panel, overview) {
  const facts = overview.tables.facts.rows();
  panel.append(
    make("div", "scrolls", definitions(facts.map(({ label, value }) => [label, value]))),
  );
}
