/** Time or samples by call path: callers above, and each frame as wide as its share. */

import { hasBlock, readBlock } from "./data.js";
import { button, choices, make, swatch, tooltip } from "./dom.js";
import { count, counted, duration, percent, place, shortened } from "./format.js";
import { BAND, hashed, inkOn, mixed, PAPER } from "./palette.js";

/**
 * @typedef {object} Frame
 * @property {string} function
 * @property {string} short Its name without types.
 * @property {string} file
 * @property {number} line
 * @property {string} kind
 * @property {number} depth
 * @property {number} share
 * @property {number} amount
 * @property {number} left The share of all that stands before it.
 */

/** @type {[string, string][]} */
const METRICS = [
  ["gpu", "GPU time"],
  ["mpi", "MPI time"],
  ["cpu", "CPU samples"],
  ["pc", "PC samples"],
];
/** For kinds of frames: their name in the key, and whose colour they have. @type {[RegExp, string, string][]} */
const SORTS = [
  [/^(native|inlined|python)$/, "function", "cuda"],
  [/^operator$/, "operator", "nccl"],
  [/^(kernel|source)$/, "kernel", "kernel"],
  [/^(copy|memset)$/, "copy or fill", "copy"],
  [/^mpi$/, "MPI call", "mpi"],
  [/^/, "other", "unrecorded"],
];
const HEIGHT = 22;
// A frame that is a smaller part of the width is not drawn.
const NARROWEST = 0.001;

/** @param {Frame} frame */
function sortOf({ kind }) {
  return SORTS[SORTS.findIndex(([kinds]) => kinds.test(kind))];
}

export function flameMetrics() {
  return METRICS.filter(([metric]) => hasBlock(`flame-${metric}`));
}

/** Frames come with their children after them. @param {import("./data.js").Table} table */
function laidOut(table) {
  const next = [0];
  const frames = /** @type {Frame[]} */ (table.rows());
  for (const frame of frames) {
    frame.left = next[frame.depth];
    next[frame.depth] += frame.share;
    next[frame.depth + 1] = frame.left;
  }
  return frames;
}

/** @param {HTMLElement} panel @param {import("./main.js").Page} page */
export async function showFlames(panel, { palette }) {
  const metrics = flameMetrics();
  const blocks = await Promise.all(metrics.map(([metric]) => readBlock(`flame-${metric}`)));
  const [graph, remark] = [make("div", "flames"), make("p", "remark faint")];
  const key = make("span", "key");
  const filter = Object.assign(make("input"), { type: "search", placeholder: "Highlight a name" });
  /** @type {Frame[]} */
  let frames = [];
  /** @type {WeakMap<EventTarget, Frame>} */
  const frameOf = new WeakMap();
  let focus = { left: 0, share: 1 };
  let spell = duration;

  /** @param {Frame} frame */
  const colourOf = (frame) => {
    const part = filter.value.trim().toLowerCase();
    if (part && !`${frame.function} ${frame.file}`.toLowerCase().includes(part)) return BAND;
    return mixed(palette.of(sortOf(frame)[2]), PAPER, 0.14 * hashed(frame.function, 3));
  };
  const paint = () => {
    let deepest = 0;
    const elements = frames.flatMap((frame) => {
      const left = Math.max((frame.left - focus.left) / focus.share, 0);
      const right = Math.min((frame.left + frame.share - focus.left) / focus.share, 1);
      if (right - left < NARROWEST) return [];
      const text = `${frame.short} ${place(frame.file, frame.line)}`.trim();
      const element = button(right - left > 0.015 ? text : "", () => zoom(frame));
      const background = colourOf(frame);
      const box = {
        left: `${100 * left}%`,
        width: `${100 * (right - left)}%`,
        top: `${HEIGHT * frame.depth}px`,
      };
      Object.assign(element.style, { ...box, background, color: inkOn(background) });
      frameOf.set(element, frame);
      deepest = Math.max(deepest, frame.depth);
      return [element];
    });
    graph.style.height = `${HEIGHT * (deepest + 1)}px`;
    graph.replaceChildren(...elements);
  };
  const zoom = (/** @type {typeof focus} */ to) => {
    focus = to;
    whole.hidden = to.share > 0.9999;
    paint();
  };
  const whole = button("Show all", () => zoom({ left: 0, share: 1 }));

  /** @param {string} metric */
  const choose = (metric) => {
    const { about, tables } = blocks[metrics.findIndex(([one]) => one === metric)];
    frames = laidOut(tables.frames);
    spell =
      about.unit === "seconds" ? (s) => duration(s * 1e9) : (n) => counted(Math.round(n), "sample");
    const sorts = [...new Set(frames.map(sortOf))];
    key.replaceChildren(
      ...sorts.map(([, name, kind]) => make("span", "", swatch(palette.of(kind)), name)),
    );
    const total = frames.reduce((sum, { depth, amount }) => sum + (depth ? 0 : amount), 0);
    remark.textContent = [
      `${spell(total)}, summed over the ranks. Callers are above what they call; click a frame to widen it.`,
      about.callSitesOnly ? "For whole call paths, record with ranktrace run --stacks." : "",
      about.estimate ? "How a kernel's samples divide among its callers is an estimate." : "",
      about.leftOut
        ? `${count(about.leftOut)} small or deep frames did not fit: see ranktrace paths.`
        : "",
    ].join(" ");
    zoom({ left: 0, share: 1 });
  };

  filter.addEventListener("input", paint);
  filter.setAttribute("aria-label", filter.placeholder);
  tooltip(graph, ({ target }) => {
    const frame = target && frameOf.get(target);
    if (!frame) return [];
    const where = frame.line ? [`${frame.file}:${frame.line}`] : [];
    return [
      shortened(frame.function, 300),
      ...where,
      `${spell(frame.amount)}, ${percent(frame.share)}`,
    ];
  });
  const tools = make(
    "div",
    "tools",
    choices(metrics, choose),
    filter,
    whole,
    make("span", "gap"),
    key,
  );
  panel.append(tools, remark, make("div", "scrolls", graph));
  choose(metrics[0][0]);
}
