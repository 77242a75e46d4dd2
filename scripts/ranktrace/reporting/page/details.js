/** What the timeline tells of a span: briefly under the pointer, and in full beside it. */

import { ARROWS, findArrows } from "./arrows.js";
import { firstAtLeast } from "./data.js";
import { button, definitions, make, swatch } from "./dom.js";
import { count, counted, duration, moment, place, rounded, shortened, size } from "./format.js";
import { TITLES } from "./palette.js";

/**
 * @typedef {import("./layers.js").Span} Span
 * @typedef {import("./data.js").Table} Table
 * @typedef {import("./timeline.js").Timeline} Timeline
 * @typedef {[import("./dom.js").Content, import("./dom.js").Content]} Pair
 */

const MOST_ROWS = 12;
// As in details.py, which leaves out the callers of deeper frames.
const MOST_FRAMES = 256;
// Columns whose 0 is a value, and not the absence of one.
const MAY_BE_ZERO = /^(tag|seq|value|bytes|comm_rank|comm_peer|handle|event|depth|finished)$/;
const TOLD_OTHERWISE = /^(#|stack|payload_real)$|_[yz]$/;
/** @type {Record<string, string>} */
const HEADINGS = {
  "mpi/sends": "Send",
  "mpi/receives": "Receive",
  "mpi/collectives": "Collective",
  "mpi/polls": "Polls",
  "cuda/waits": "Waits for",
  "cuda/ipc": "IPC handle",
  "cuda/ipc_links": "IPC link",
  "nccl/operations": "NCCL operation",
  "gpu/kernel_counters": "Counter",
};

/** The rows of each table that are about an event. @param {Span} span */
function* rowsAbout({ layer, index }) {
  for (const [name, table] of Object.entries(layer.block.tables)) {
    if (!table.about.types) continue;
    const [first, last] = [index, index + 1].map((at) => firstAtLeast(table.numbers("#"), at));
    if (first < last) yield { name, table, first, last };
  }
}

/** The rank that a span waits for, or -1. @param {Span} span */
export function causeOf(span) {
  const wait = [...rowsAbout(span)].find(({ name }) => name === "wait");
  return wait ? wait.table.number("cause", wait.first) : -1;
}

/** A range's name as its table has it, after that of its domain. @param {Span} span */
export function withDomain(span) {
  const own = [...rowsAbout(span)].find(({ name }) => name === "ranges");
  const domain = own?.table.columns.domain ? own.table.text("domain", own.first) : "";
  return (domain && `${domain}:`) + span.layer.nameOf(span.index);
}

/** Its type says which column has it, and 0 and -1 are values too. @param {Table} table @param {number} row */
function payload(table, row) {
  const type = table.text("payload_type", row);
  if (type === "double" || type === "float") return rounded(table.number("payload_real", row), 6);
  const bits = table.exactly("payload", row);
  return type.includes("int") ? count(type === "uint64" ? BigInt.asUintN(64, bits) : bits) : "";
}

/** A value in words; empty for one that says nothing. @param {Table} table @param {string} name @param {number} row */
function cell(table, name, row) {
  const { kind } = table.columns[name];
  if (kind === "text") return table.text(name, row);
  if (name === "payload") return payload(table, row);
  const value = table.number(name, row);
  const type = table.about.types[name];
  if (value === -1 && kind !== "real") return name === "peer" || name === "bytes" ? "unknown" : "";
  if (type === "rank") return `rank ${value}`;
  if (type === "time") return moment(value);
  if (name === "finished") return value ? "" : "no: it was still running at the end";
  if ((value === 0 && !MAY_BE_ZERO.test(name)) || (name === "count" && value === 1)) return "";
  if (type === "flag") return "yes";
  if (kind === "real") return rounded(value, 6);
  if (/bytes/.test(name)) return value < 1024 ? size(value) : `${size(value)} (${count(value)})`;
  if (/_ns$|^between$/.test(name)) return duration(value);
  const bits = table.exactly(name, row);
  const address = /^(address|source|destination|color)$/.test(name);
  return address ? `0x${BigInt.asUintN(64, bits).toString(16)}` : count(bits);
}

/** @param {Table} table @param {number} row @returns {Pair[]} */
function pairsOf(table, row) {
  const names = Object.keys(table.columns).filter((name) => !TOLD_OTHERWISE.test(name));
  return names.flatMap((name) => {
    const axes = name.endsWith("_x") ? [..."xyz"].map((axis) => name.slice(0, -1) + axis) : [name];
    const values = axes.map((axis) => (axis in table.columns ? cell(table, axis, row) : ""));
    const term = make("span", "", name.replace(/_x$|_ns$/, "").replaceAll("_", " "));
    term.title = table.about.meanings[name] ?? "";
    return values[0] ? [[term, values.join(" × ")]] : [];
  });
}

/** @param {Table} stacks @param {number} leaf @param {string} title */
function callStack(stacks, leaf, title) {
  /** @type {number[]} */
  const frames = [];
  let at = leaf;
  for (; at >= 0 && frames.length < MOST_FRAMES; at = stacks.number("parent", at)) frames.push(at);
  const own = frames.filter((frame) => stacks.number("shown", frame));
  const list = make("ol", "stack");
  /** @param {number[]} some @param {string} column */
  const fill = (some, column) => {
    const items = some.map((frame) => {
      const [file, line] = [stacks.text("file", frame), stacks.number("line", frame)];
      const name = stacks.text(column, frame);
      const item = make(
        "li",
        "",
        shortened(name, 120),
        " ",
        make("span", "faint", place(file, line)),
      );
      item.title = `${name}\n${file}`;
      return item;
    });
    list.replaceChildren(...items, at === -1 ? "" : make("li", "faint", "(outer frames left out)"));
  };
  fill(own.length ? own : frames, own.length ? "shown_as" : "function");
  const all = button(`Show all ${frames.length} frames`, () => {
    fill(frames, "function");
    all.remove();
  });
  return [make("h3", "", title), list, own.length && own.length < frames.length ? all : ""];
}

/** @param {Timeline} timeline @param {Span} span */
function links(timeline, { layer, index }) {
  const arrows = findArrows(layer, (from, to) => from === index || to === index);
  const items = arrows.slice(0, MOST_ROWS).map(({ kind, from, to }) => {
    const other = from === index ? to : from;
    const { rank } = timeline.tracks[layer.track[other]];
    const verb = ARROWS.get(kind)?.[from === index ? "to" : "from"];
    const text = `${verb} ${shortened(layer.nameOf(other), 60)} on rank ${rank}`;
    return button(text, () => timeline.reveal({ layer, index: other }), "link");
  });
  const cause = causeOf({ layer, index });
  if (timeline.layout.tracksOf.has(cause)) {
    const ranks = [cause, timeline.tracks[layer.track[index]].rank];
    const show = () => timeline.show({ ranks, from: layer.start[index], to: layer.end[index] });
    items.push(button(`See what rank ${cause} was doing`, show, "link"));
  }
  const more = arrows.length > MOST_ROWS ? `and ${count(arrows.length - MOST_ROWS)} more` : "";
  return [...items, make("p", "faint", more)];
}

/** @param {Timeline} timeline @param {Span} span */
function recorded(timeline, span) {
  const parts = [];
  for (const { name, table, first, last } of rowsAbout(span)) {
    for (let row = first; row < Math.min(last, first + MOST_ROWS); row++) {
      if (!table.about.own) parts.push(make("h3", "", HEADINGS[name] ?? "Arguments"));
      parts.push(definitions(pairsOf(table, row)));
    }
    const more = last - first - MOST_ROWS;
    if (more > 0) parts.push(make("p", "faint", `and ${counted(more, "more row")} of /${name}`));
    if (!table.about.own || !table.columns.stack) continue;
    const leaf = table.number("stack", first);
    const title = name.startsWith("gpu/") ? "Call stack of its launch" : "Call stack";
    if (leaf !== -1) parts.push(...callStack(span.layer.block.tables.stacks, leaf, title));
    else if (/^(gpu|cuda)\//.test(name)) {
      parts.push(make("p", "faint", "No call stack: record with ranktrace run --stacks."));
    }
  }
  return [...links(timeline, span), ...parts];
}

/** The lines of a tooltip. @param {Timeline} timeline @param {Span} span */
export function describe(timeline, { layer, index }) {
  const name = shortened(layer.nameOf(index), 200) || "(no name)";
  const title = TITLES[timeline.kinds[layer.kind[index]]];
  const where = `rank ${timeline.tracks[layer.track[index]].rank}`;
  const lasted = duration(layer.end[index] - layer.start[index]);
  if (layer.count[index] === 1) return [name, `${title}, ${lasted}, ${where}`];
  const events = `${counted(layer.count[index], "event")} in about ${lasted}, ${where}`;
  return [events, `They fill ${layer.percent[index]}% of it. The longest is ${name}.`];
}

/** @param {Timeline} timeline @param {Span} span */
export function detailsOf(timeline, span) {
  const { layer, index } = span;
  const kind = timeline.kinds[layer.kind[index]];
  const track = timeline.tracks[layer.track[index]];
  const [start, end] = [layer.start[index], layer.end[index]];
  const several = layer.count[index] > 1;
  const about = several ? "about " : "";
  /** @type {Record<string, string>} */
  const homes = { thread: `, thread ${track.place}`, stream: `, stream ${track.id}` };
  const parts = [
    make("p", "faint", swatch(timeline.palette.of(kind)), TITLES[kind]),
    make("h2", "name", several ? counted(layer.count[index], "event") : layer.nameOf(index)),
    definitions([
      ["where", `rank ${track.rank}${track.place < 0 ? "" : homes[track.home]}`],
      ["start", about + moment(start)],
      ["duration", about + duration(end - start)],
    ]),
  ];
  if (!layer.resolution) return [...parts, ...recorded(timeline, span)];
  const margin = several ? 0 : Math.min(end - start, layer.resolution);
  return [
    ...parts,
    make("p", "", several ? describe(timeline, span)[1] : ""),
    make("p", "", "This is from a summary. For every event here, with arguments and stacks:"),
    make("code", "", timeline.commandFor(start - margin, end + margin, [track.rank])),
  ];
}
