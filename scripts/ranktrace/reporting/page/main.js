/** Opens the page: the findings, and a tab for each view that has something to show. */

import { hasBlock, readBlock } from "./data.js";
import { button, byId, make } from "./dom.js";
import { flameMetrics, showFlames } from "./flame.js";
import { showHeatMap } from "./heat-map.js";
import { showHotLines } from "./hot-lines.js";
import { showMatrix } from "./matrix.js";
import { showFacts, showOverview } from "./overview.js";
import { Palette } from "./palette.js";
import { showTable } from "./tables.js";
import { openTimeline } from "./timeline.js";

/**
 * @typedef {object} Page What a view may ask of the rest.
 * @property {Palette} palette
 * @property {(place: import("./timeline.js").Place) => unknown} goTo
 * @property {(row: {kind: string, name: string}) => unknown} findLongest
 * @typedef {(panel: HTMLElement, page: Page, name: string) => unknown} Fill
 */

// A job of more ranks opens with its heat map, in which all of them fit on the screen.
const MANY_RANKS = 32;

/** Each view's name, which is that of its block, its title, and what fills it. @type {[string, string, Fill][]} */
const VIEWS = [
  ["heat-map", "Heat map", showHeatMap],
  ["matrix", "Messages", showMatrix],
  ["table-kernel", "Kernels", showTable],
  ["table-mpi", "MPI calls", showTable],
  ["table-cuda", "CUDA calls", showTable],
  ["table-nccl", "NCCL", showTable],
  ["table-range", "Ranges", showTable],
  ["flame", "Flame graph", showFlames],
  ["hot-lines", "Hot lines", showHotLines],
];

/**
 * Adds a tab, and gives the function that turns to it. A view is filled when it is first seen.
 * @param {string} name @param {string} title @param {(panel: HTMLElement) => unknown} fill
 */
function addTab(name, title, fill) {
  const panel =
    byId(name) ?? Object.assign(make("section"), { id: name, role: "tabpanel", hidden: true });
  /** @type {unknown} */
  let filled;
  const turn = () => {
    for (const other of byId("tabs").children)
      other.setAttribute("aria-selected", `${other === tab}`);
    for (const other of byId("views").children) other.toggleAttribute("hidden", other !== panel);
    filled ??= fill(panel) ?? true;
    return filled;
  };
  const tab = Object.assign(button(title, turn), { role: "tab" });
  byId("tabs").append(tab);
  byId("views").append(panel);
  return turn;
}

async function open() {
  const overview = await readBlock("overview");
  const palette = new Palette(overview.about.colours);
  const timeline = hasBlock("timeline") ? await openTimeline(overview, palette) : null;
  const turns = new Map(
    timeline ? [["timeline", addTab("timeline", "Timeline", timeline.draw)]] : [],
  );
  /** @template Argument @param {(argument: Argument) => unknown} act */
  const inTimeline = (act) => (/** @type {Argument} */ argument) => {
    turns.get("timeline")?.();
    return act(argument);
  };
  /** @type {Page} */
  const page = {
    palette,
    goTo: inTimeline((place) => timeline?.show(place)),
    findLongest: inTimeline((row) => timeline?.search.longest(row)),
  };
  for (const [name, title, fill] of VIEWS) {
    if (name === "flame" ? flameMetrics().length : hasBlock(name)) {
      turns.set(
        name,
        addTab(name, title, (panel) => fill(panel, page, name)),
      );
    }
  }
  turns.set(
    "about",
    addTab("about", "About the run", (panel) => showFacts(panel, overview)),
  );
  showOverview(overview, timeline && inTimeline((finding) => timeline.showFinding(finding)));
  const first = overview.tables.ranks.length > MANY_RANKS ? turns.get("heat-map") : undefined;
  await (first ?? [...turns.values()][0])();
  document.body.dataset.state = "ready";
}

/** @param {unknown} error */
function fail(error) {
  byId("failure").hidden = false;
  byId("failure").textContent =
    `This page cannot be shown in full (${error}). It needs a browser from 2023 or later, ` +
    "and a file that was copied whole.";
  document.body.dataset.state = "failed";
}

window.addEventListener("error", ({ message }) => fail(message));
window.addEventListener("unhandledrejection", ({ reason }) => fail(reason));
open();
