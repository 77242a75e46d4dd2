/** Where ranks, threads, streams and curves stand from top to bottom. */

import { shortened } from "./format.js";

/**
 * @typedef {import("./curves.js").Curve} Curve
 * @typedef {object} Track
 * @property {number} index
 * @property {number} rank
 * @property {string} home rank, thread, stream or gpu.
 * @property {number} place The thread, or the stream's row.
 * @property {string} kind
 * @property {number} depth
 * @property {string} name Of the thread or stream.
 * @property {number} id Of the stream.
 * @property {number} device
 * @typedef {{y: number, height: number}} Box
 * @typedef {Box & {tracks: Track[], curve?: Curve, shades?: Box}} Row
 *   Its tracks are drawn over each other. `shades` is what its waits shade.
 * @typedef {Box & {text: string, note: string, rank?: number, first?: boolean}} Label
 *   A rank's has its number. `first` is the first of a thread or a stream.
 */

const HEAD = 19;
const LANE = 16;
const STRIP = 8;
const PATH = 4;
const CURVE = 26;

/** @type {Record<string, string>} */
const LANES = {
  range: "Ranges",
  mark: "Marks",
  mpi: "MPI",
  cuda: "CUDA calls",
  wait: "Waits",
  sample: "CPU samples",
  migration: "Unified memory",
  overhead: "Driver, profiler",
  unrecorded: "Not recorded",
};
// What a folded rank shows of its threads, the last on top.
const FOLDED = ["cuda", "mpi", "wait", "unrecorded"];

/**
 * @template Item, Key
 * @param {Item[]} items @param {(item: Item) => Key} key
 */
function grouped(items, key) {
  /** @type {Map<Key, Item[]>} */
  const groups = new Map();
  for (const item of items) {
    if (!groups.get(key(item))?.push(item)) groups.set(key(item), [item]);
  }
  return groups;
}

/** @param {number} device -1 if it is not known. */
function gpuName(device) {
  return device < 0 ? "GPU" : `GPU ${device}`;
}

/** The text and the note of a lane's label. @param {Track} track @param {boolean} threads */
function laneName(track, threads) {
  if (track.home === "stream") {
    const stream = track.place < 0 ? "Unknown stream" : `Stream ${track.id}`;
    return [track.name || stream, gpuName(track.device)];
  }
  if (track.home === "gpu" && track.kind === "wait") return ["Waits on the GPU", ""];
  if (track.home !== "thread") return [LANES[track.kind], ""];
  return [
    LANES[track.kind],
    threads ? `thread ${track.place}${track.name && `: ${track.name}`}` : "",
  ];
}

export class Layout {
  /** @param {Track[]} tracks @param {Curve[]} curves @param {{rank: number, host: string}[]} ranks */
  constructor(tracks, curves, ranks) {
    this.tracksOf = grouped(tracks, (track) => track.rank);
    this.curvesOf = grouped(curves, (curve) => curve.rank);
    this.ranks = ranks;
    /** Null for all. @type {Set<number> | null} */
    this.chosen = null;
    /** @type {Set<number>} */
    this.unfolded = new Set();
    /** @type {Row[]} */
    this.rows = [];
    /** @type {Label[]} */
    this.labels = [];
    /** By the index of a track, where it is or would be. @type {Map<number, Box>} */
    this.boxOf = new Map();
    /** @type {Map<number, Box>} */
    this.headOf = new Map();
    this.height = 0;
  }

  /** Places everything anew, after `chosen` or `unfolded` has changed. */
  arrange() {
    this.rows = [];
    this.labels = [];
    this.boxOf.clear();
    this.headOf.clear();
    this.height = 0;
    for (const { rank, host } of this.ranks) {
      if (this.chosen && !this.chosen.has(rank)) continue;
      const tracks = this.tracksOf.get(rank) ?? [];
      const head = {
        y: this.height,
        height: this.unfolded.has(rank) ? HEAD : 2 * STRIP + PATH + 3,
      };
      this.labels.push({ ...head, rank, text: `Rank ${rank}`, note: host || "no record" });
      this.headOf.set(rank, head);
      if (this.unfolded.has(rank)) this.addUnfolded(tracks, this.curvesOf.get(rank) ?? []);
      else this.addFolded(tracks);
    }
  }

  /** @param {Track[]} tracks @param {number} height */
  addRow(tracks, height) {
    /** @type {Row} */
    const row = { y: this.height, height, tracks };
    this.rows.push(row);
    for (const track of tracks) this.boxOf.set(track.index, row);
    this.height += height;
    return row;
  }

  /** @param {Track[]} tracks */
  addFolded(tracks) {
    const onHost = tracks.filter((track) => track.home === "thread" || track.home === "rank");
    const calls = FOLDED.flatMap((kind) => onHost.filter((track) => track.kind === kind));
    this.height += 2;
    this.addRow(
      tracks.filter((track) => track.kind === "critical_path"),
      PATH,
    );
    this.addRow(calls.length ? calls : onHost.filter((track) => track.kind === "range"), STRIP);
    this.addRow(
      tracks.filter((track) => track.home === "stream"),
      STRIP,
    );
    this.height += 1;
  }

  /** @param {Track[]} tracks @param {Curve[]} curves */
  addUnfolded(tracks, curves) {
    this.height += HEAD - PATH - 6;
    this.addRow(
      tracks.filter((track) => track.kind === "critical_path"),
      PATH + 3,
    );
    this.height += 3;
    const lanes = tracks.filter((track) => track.kind !== "critical_path");
    const threads = lanes.some((track) => track.home === "thread" && track.place > 0);
    const groups = [...grouped(lanes, (track) => `${track.home} ${track.place}`).values()];
    // Threads that were only sampled are mostly those of libraries.
    const last = (/** @type {Track[]} */ group) =>
      Number(group[0].kind === "sample" && group[0].place > 0);
    for (const together of groups.sort((a, b) => last(a) - last(b))) {
      const top = this.height;
      const rows = together.map((track, at) => {
        if (together[at - 1]?.kind !== track.kind) {
          const [text, note] = laneName(track, threads);
          this.labels.push({
            y: this.height,
            height: LANE,
            text,
            note: at ? "" : note,
            first: !at,
          });
        }
        return this.addRow([track], LANE);
      });
      const waits = rows.find((row) => row.tracks[0].kind === "wait");
      if (waits && together[0].home === "thread") waits.shades = { y: top, height: waits.y - top };
    }
    for (const curve of curves) {
      const text = shortened(curve.name, 200);
      this.labels.push({ y: this.height, height: CURVE, text, note: gpuName(curve.device) });
      this.addRow([], CURVE).curve = curve;
    }
    this.height += 3;
  }
}
