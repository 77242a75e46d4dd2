/** The GPU's source lines with the most PC samples, and why their warps stalled. */

import { readBlock } from "./data.js";
import { definitions, make, swatch } from "./dom.js";
import { brief, count, percent, place } from "./format.js";
import { inkOn } from "./palette.js";
import { addTable, shareBar } from "./sortable.js";

const PREFIX = "samples_";
const OTHERS = "others";

/** @param {HTMLElement} panel @param {import("./main.js").Page} page */
export async function showHotLines(panel, { palette }) {
  const block = await readBlock("hot-lines");
  const { rows } = block.tables;
  const total = (/** @type {string} */ name) => rows.numbers(name).reduce((a, b) => a + b, 0);
  const { series } = palette.colours;
  const reasons = Object.keys(rows.columns)
    .filter((name) => name.startsWith(PREFIX))
    .sort((a, b) => total(b) - total(a))
    .slice(0, series.length)
    .map((name) => name.slice(PREFIX.length));
  const colourOf = (/** @type {string} */ reason) =>
    series[reasons.indexOf(reason)] ?? palette.of("unrecorded");

  /** @param {Record<string, any>} row */
  const stalls = (row) => {
    const shares = reasons.map((reason) => row[PREFIX + reason] / row.samples);
    const rest = 1 - shares.reduce((a, b) => a + b, 0);
    const parts = [...shares, rest].map((share, at) => {
      const reason = reasons[at] ?? OTHERS;
      const part = make("span", "", share >= 0.3 ? reason : "");
      const colour = colourOf(reason);
      Object.assign(part.style, {
        width: `${100 * share}%`,
        background: colour,
        color: inkOn(colour),
      });
      return Object.assign(part, { title: `${reason} ${percent(share)}` });
    });
    return make("span", "stalls", ...parts);
  };
  /** @param {string} text @param {string} title */
  const titled = (text, title, classes = "") =>
    Object.assign(make("span", classes, text), { title });

  /** @type {import("./sortable.js").Column[]} */
  const columns = [
    { key: "share", title: "share", show: (row) => shareBar(row.share) },
    { key: "samples", title: "samples", show: (row) => count(row.samples) },
    {
      key: "function",
      title: "function",
      text: true,
      show: (row) => titled(brief(row.function), row.function),
    },
    {
      key: "line",
      title: "line",
      show: (row) => titled(place(row.file, row.line) || "(no line)", row.file),
    },
    {
      key: "source",
      title: "source",
      text: true,
      show: (row) => titled(row.source, row.source, "source"),
    },
    {
      key: "stall",
      title: "main stall",
      text: true,
      show: (row) => titled(`${row.stall} ${percent(row.stall_share)}`, row.meaning),
    },
    { key: "stall_share", title: "all stalls", show: stalls },
  ];
  const remarks = [
    "Where the GPU's warps were when they were sampled.",
    block.about.wholeRun ? "Samples have no times, so these are of the whole run." : "",
    rows.numbers("line").every((line) => !line) ? "For lines, compile with nvcc -lineinfo." : "",
  ];
  addTable(panel, block, columns, "share", remarks.join(" "));
  const key = definitions(
    reasons.map((reason) => [
      make("span", "", swatch(colourOf(reason)), reason),
      block.about.meanings[reason]
        ? `The warp ${block.about.meanings[reason]}.`.replace(/^The warp the/, "The")
        : "",
    ]),
  );
  panel.append(make("div", "footer", key));
}
