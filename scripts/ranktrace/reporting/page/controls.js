/** What stands around the timeline's plot: its labels, its legend, its notice, its choice of ranks. */

import { ARROWS } from "./arrows.js";
import { button, byId, make, swatch } from "./dom.js";
import { count, counted, duration, moment } from "./format.js";
import { TITLES } from "./palette.js";
import { AXIS, PINNED } from "./scene.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */

/** The ranks of a list such as "0-3,7"; null if it is none. @param {string} text @param {number[]} all */
function parseRanks(text, all) {
  const runs = text.split(",").map((run) => /^\s*(\d+)(?:\s*-\s*(\d+))?\s*$/.exec(run));
  if (runs.includes(null)) return null;
  const has = (/** @type {number} */ rank) =>
    runs.some((run) => run && rank >= Number(run[1]) && rank <= Number(run[2] ?? run[1]));
  return all.filter(has);
}

/** @param {Timeline} timeline */
function addLegend({ kindsUsed, palette, scene, draw }) {
  for (const [kind, title] of Object.entries(TITLES)) {
    if (!kindsUsed.includes(kind)) continue;
    const sample = swatch(palette.of(kind));
    sample.classList.toggle("striped", kind === "wait" || kind === "unrecorded");
    byId("legend").append(make("span", "", sample, title));
  }
  byId("legend").append(make("span", "gap"));
  for (const [kind, { title }] of ARROWS) {
    const box = Object.assign(make("input"), { type: "checkbox", checked: true });
    box.addEventListener("change", () => {
      scene.arrowKinds[box.checked ? "add" : "delete"](kind);
      draw();
    });
    const shown = Object.assign(make("output", "faint"), { id: `arrows-${kind}` });
    const label = make("label", "", box, make("span", `arrow ${kind}`), title, shown);
    label.hidden = kind !== "message" && !kindsUsed.includes("cuda");
    byId("legend").append(label);
  }
}

/** @param {Timeline} timeline */
export function addControls(timeline) {
  const { layout } = timeline;
  const all = layout.ranks.map(({ rank }) => rank);
  const input = /** @type {HTMLInputElement} */ (byId("ranks"));
  input.addEventListener("change", () => {
    const ranks = /^\s*(all)?\s*$/i.test(input.value) ? all : parseRanks(input.value, all);
    input.setCustomValidity(ranks?.length ? "" : "Give ranks of this page, such as 0-3,7.");
    if (ranks?.length) timeline.choose(ranks === all ? null : ranks, input.value);
    else input.reportValidity();
  });
  byId("all-ranks").addEventListener("click", () => timeline.choose(null));
  byId("unfold").addEventListener("click", () => {
    layout.unfolded = new Set(byId("unfold").textContent === "Fold all" ? [] : all);
    timeline.rearrange();
  });
  addLegend(timeline);
}

/** The labels of the rows that are in view. @param {Timeline} timeline */
export function showLabels(timeline) {
  const { layout, scene } = timeline;
  const focused = /** @type {HTMLElement | null} */ (document.activeElement)?.dataset.rank;
  const labels = layout.labels.filter((label) => scene.isVisible(label));
  const elements = labels.map(({ rank, text, note, first, ...box }) => {
    const toggle = () => {
      if (!layout.unfolded.delete(Number(rank))) layout.unfolded.add(Number(rank));
      timeline.rearrange();
    };
    const name = make("span", "", text);
    const element =
      rank === undefined
        ? make("div", first ? "lane first" : "lane", name)
        : button(name, toggle, "rank");
    element.append(make("span", "faint", note));
    element.title = `${text} ${note}`;
    element.style.top = `${scene.placed(box).y}px`;
    element.style.height = `${box.height}px`;
    if (rank !== undefined) {
      element.dataset.rank = `${rank}`;
      element.setAttribute("aria-expanded", `${layout.unfolded.has(rank)}`);
    }
    return element;
  });
  const pinned = make("div", "pinned", "Critical path");
  pinned.title = "The chain of work that decided how long the run took, marked on each rank too.";
  pinned.style.height = `${PINNED}px`;
  pinned.style.paddingTop = `${AXIS}px`;
  byId("labels").replaceChildren(...elements, pinned);
  if (focused)
    elements.find(({ dataset }) => dataset.rank === focused)?.focus({ preventScroll: true });
}

/** What a page with summaries is showing now, and how to get more. @param {Timeline} timeline */
function aboutSummary(timeline) {
  const { view, scene, layers, layout } = timeline;
  const summary = scene.stretches.find(({ layer }) => layer.resolution)?.layer;
  if (!summary) return [make("b", "", "Full detail "), "here. Most of this page is a summary."];
  const tracks = [...layout.boxOf.keys()];
  const events = tracks.reduce((sum, at) => sum + summary.eventsBetween(at, view.from, view.to), 0);
  const ranks = layout.chosen || timeline.isOfSomeRanks ? [...layout.headOf.keys()] : [];
  const command = timeline.commandFor(view.from, view.to, ranks);
  const merged = `events under ${duration(summary.resolution)} are merged`;
  return [
    make("b", "", scene.stretches.length > 1 ? "Partly a summary: " : "Summary: "),
    summary.resolution > 1 ? merged : "events have no arguments, stacks or arrows",
    layers.windows.length ? "; the top bar marks full detail. " : ". ",
    ...(events > timeline.mostEvents
      ? ["Zoom in or choose ranks to get a command for full detail."]
      : ["All of this view: ", make("code", "", command)]),
  ];
}

/** Says what the plot shows: which time, how many arrows, and whether a summary. @param {Timeline} timeline */
export function showState(timeline) {
  const { view, scene, layers } = timeline;
  const [from, to] = [view.from, view.to].map((time) => moment(time, view.length / 100));
  byId("shown").textContent = `${from} to ${to} (${duration(view.length)})`;
  Object.assign(byId("shown").dataset, { from: view.from, to: view.to });
  for (const kind of ARROWS.keys()) {
    const shown = scene.arrowsPainted.get(kind) ?? -1;
    const instead = scene.stretches.every(({ layer }) => layer.resolution) ? "summary" : "zoom in";
    const text = `(${shown < 0 ? instead : count(shown)})`;
    byId(`arrows-${kind}`).textContent = scene.arrowKinds.has(kind) ? text : "";
  }

  const parts = layers.summarised ? aboutSummary(timeline) : [];
  if (timeline.eventsLeftOut) {
    const lost = counted(timeline.eventsLeftOut, "event");
    parts.push(` ${lost} are not drawn: they nest too deep, or their rank has too many rows.`);
  }
  if (timeline.pointsLeftOut) parts.push(" Some ranks' counters did not fit: choose with --ranks.");
  byId("detail-note").hidden = !parts.length;
  byId("detail-note").replaceChildren(...parts);
}
