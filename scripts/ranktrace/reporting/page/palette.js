/** Colours. They come from colours.py; names differ only in lightness, which every reader sees. */

/** @typedef {{kinds: Record<string, string>, series: string[], scale: string[]}} Colours */

export const INK = "#1c2128";
export const FAINT = "#59636e";
export const RULE = "#d5dae0";
export const BAND = "#eef1f4";
export const PAPER = "#ffffff";

/** What each kind of event is called. @type {Record<string, string>} */
export const TITLES = {
  range: "Range",
  mark: "Mark",
  mpi: "MPI call",
  cuda: "CUDA call",
  wait: "Wait for another rank",
  sample: "CPU sample",
  kernel: "Kernel",
  nccl: "NCCL kernel",
  copy: "Copy",
  memset: "Fill",
  migration: "Unified memory",
  overhead: "Driver or profiler",
  critical_path: "Critical path",
  unrecorded: "Not recorded",
};

/** Kinds that borrow another's colour. @type {Record<string, string>} */
const BORROWED = { sample: "range", migration: "copy" };
const SHADES = [0, 0.18, 0.36];

/** @param {string} colour */
function channels(colour) {
  return [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
}

/** @param {string} first @param {string} second @param {number} share Of the second. */
export function mixed(first, second, share) {
  const other = channels(second);
  const values = channels(first).map((own, at) => Math.round(own + (other[at] - own) * share));
  return `#${values.map((value) => value.toString(16).padStart(2, "0")).join("")}`;
}

/** The colour of text on this one. @param {string} colour */
export function inkOn(colour) {
  const [red, green, blue] = channels(colour);
  return 0.299 * red + 0.587 * green + 0.114 * blue < 130 ? PAPER : INK;
}

/** A number below `count` that depends on the text alone. @param {string} text @param {number} count */
export function hashed(text, count) {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (hash * 31 + text.charCodeAt(at)) % 1000003;
  return hash % count;
}

/** A colour for each percent from 0 to 100. @param {string[]} stops */
function graded(stops) {
  return Array.from({ length: 101 }, (_, step) => {
    const at = (step / 100) * (stops.length - 1);
    return mixed(stops[Math.floor(at)], stops[Math.ceil(at)], at % 1);
  });
}

export class Palette {
  /** @param {Colours} colours */
  constructor(colours) {
    this.colours = colours;
    this.shadeCount = SHADES.length;
    this.scale = graded(colours.scale);
    const [less, more] = [this.of("kernel"), this.of("wait")];
    this.diverging = graded([mixed(less, INK, 0.5), less, "#fafafa", more, mixed(more, INK, 0.5)]);
    this.unknown = mixed(this.of("unrecorded"), INK, 0.15);
  }

  /** @param {string} kind */
  of(kind) {
    return this.colours.kinds[BORROWED[kind] ?? kind];
  }

  /** The colours that a kind's names take. @param {string} kind */
  shades(kind) {
    const plain = ["critical_path", "wait", "unrecorded"].includes(kind);
    const paler = kind === "range" || kind === "sample" ? 0.3 : 0;
    // A paler kernel would pass for a CUDA call.
    const towards = inkOn(this.of(kind)) === PAPER ? INK : PAPER;
    return SHADES.map((shade) => mixed(this.of(kind), towards, plain ? 0 : shade + paler));
  }
}
