/** Arrows between events: messages, launches and IPC. */

import { INK, PAPER } from "./palette.js";

/**
 * @typedef {import("./layers.js").Layer} Layer
 * @typedef {{x: number, y: number}} Point
 * @typedef {{kind: string, from: number, to: number}} Arrow Its ends are events.
 */

/** By kind: its name, its dashes, and what each end calls the other. */
export const ARROWS = new Map([
  ["message", { title: "Messages", dashes: [], from: "Message from", to: "Message to" }],
  ["launch", { title: "Launches", dashes: [2, 2], from: "Launched by", to: "Launched" }],
  ["ipc", { title: "IPC", dashes: [7, 3], from: "IPC from", to: "IPC to" }],
]);
// More of one kind would hide the events: in all, and on average within so many pixels.
const MOST_SHOWN = 80;
const MOST_TOGETHER = 16;
const APART = 40;

/**
 * The arrows for which a test holds, up to one more than `most`.
 * @param {Layer} events @param {(from: number, to: number, kind: string) => boolean} wanted
 */
export function findArrows(events, wanted, most = Infinity) {
  const { arrows } = events.block.tables;
  const [kinds, sources, targets] = ["kind", "from", "to"].map((name) => arrows.numbers(name));
  /** @type {Arrow[]} */
  const found = [];
  for (let at = 0; at < arrows.length && found.length <= most; at++) {
    const [from, to, kind] = [sources[at], targets[at], arrows.texts[kinds[at]]];
    if (wanted(from, to, kind)) found.push({ kind, from, to });
  }
  return found;
}

/**
 * A launch reaches its work when that starts. The others reach a call when it ends.
 * @param {Layer} events @param {number} to @param {string} kind
 */
function arrival(events, to, kind) {
  return kind === "launch" ? events.start[to] : events.end[to];
}

/**
 * @param {CanvasRenderingContext2D} context @param {Point} from @param {Point} to
 * @param {number[]} dashes @param {boolean} bold
 */
export function paintArrow(context, from, to, dashes, bold) {
  // Dashes along a line of millions of pixels would take seconds.
  const within = (/** @type {Point} */ end) => {
    const x = Math.min(Math.max(end.x, -5000), 10000);
    return x === end.x
      ? end
      : { x, y: from.y + ((to.y - from.y) * (x - from.x)) / (to.x - from.x) };
  };
  const [tail, tip] = [within(from), within(to)];
  const angle = Math.atan2(to.y - from.y, to.x - from.x);
  const line = new Path2D(`M${tail.x} ${tail.y}L${tip.x} ${tip.y}`);
  context.save();
  context.strokeStyle = `${PAPER}99`;
  context.lineWidth = bold ? 4 : 2.5;
  context.stroke(line);
  context.strokeStyle = context.fillStyle = INK;
  context.lineWidth = bold ? 2 : 0.8;
  context.setLineDash(dashes);
  context.stroke(line);
  context.translate(tip.x, tip.y);
  context.rotate(angle);
  context.fill(new Path2D(bold ? "M0 0L-10 4V-4Z" : "M0 0L-6 2.5V-2.5Z"));
  context.restore();
}

/**
 * Paints those of the selected event, and of each kind all that begin and end in view, if they are few.
 * @param {CanvasRenderingContext2D} context @param {import("./viewport.js").Viewport} view
 * @param {Layer} events @param {Set<string>} kinds @param {number} selected An event, or -1.
 * @param {(track: number) => import("./layout.js").Box | undefined} boxOf Where a track is, if it is shown.
 * @param {number} height
 * @returns {Map<string, number>} For each kind how many were painted, or -1 if there are too many.
 */
export function paintArrows(context, view, events, kinds, selected, boxOf, height) {
  /** @param {Arrow} arrow @param {boolean} bold */
  const paint = ({ kind, from, to }, bold) => {
    const [source, target] = [boxOf(events.track[from]), boxOf(events.track[to])];
    if (!source || !target) return;
    // From edge to edge, so as not to cross the names.
    const down = source.y < target.y;
    const tail = { x: view.x(events.start[from]), y: source.y + (down ? source.height - 1 : 0) };
    const tip = {
      x: view.x(arrival(events, to, kind)),
      y: target.y + (down ? 0 : target.height - 1),
    };
    paintArrow(context, tail, tip, ARROWS.get(kind)?.dashes ?? [], bold);
  };
  /** @param {number} from @param {number} to @param {string} kind */
  const inView = (from, to, kind) => {
    if (events.start[from] < view.from || arrival(events, to, kind) > view.to) return false;
    if (events.start[from] > view.to || arrival(events, to, kind) < view.from) return false;
    const ends = [from, to].map((event) => boxOf(events.track[event])?.y ?? NaN);
    return !ends.includes(NaN) && ends.some((y) => y >= 0 && y <= height);
  };
  const painted = new Map();
  for (const kind of kinds) {
    const some = findArrows(events, (a, b, is) => is === kind && inView(a, b, is), MOST_SHOWN);
    const places = new Set(some.map(({ from }) => Math.floor(view.x(events.start[from]) / APART)));
    const legible = some.length <= Math.min(MOST_SHOWN, MOST_TOGETHER * places.size);
    painted.set(kind, legible ? some.length : -1);
    if (legible) for (const arrow of some) paint(arrow, false);
  }
  if (selected >= 0) {
    const own = findArrows(events, (from, to) => from === selected || to === selected, 1000);
    for (const arrow of own) paint(arrow, true);
  }
  return painted;
}
