/** The timeline's spans at each resolution, and which of them to draw. */

import { firstAtLeast, readBlock } from "./data.js";
import { hashed } from "./palette.js";

/**
 * @typedef {import("./data.js").Block} Block
 * @typedef {{layer: Layer, index: number}} Span An event, or in a summary several.
 * @typedef {{layer: Layer, from: number, to: number}} Stretch
 */

/** Spans in order of track and start. At resolution 0 each is one event, with its details. */
export class Layer {
  /** @param {Block} block @param {number} resolution @param {number} shades */
  constructor(block, resolution, shades) {
    const { spans } = block.tables;
    this.block = block;
    this.resolution = resolution;
    this.length = spans.length;
    this.track = spans.numbers("track");
    this.start = spans.numbers("start");
    this.name = spans.numbers("name");
    this.kind = spans.numbers("kind");
    this.count = spans.numbers("count");
    this.percent = spans.numbers("percent");
    this.shade = Uint8Array.from(block.texts, (text) => hashed(text, shades));
    /** How many events stand before each span. @type {Float64Array | null} */
    this.before = null;
    this.end = spans.decode("length");
    // The latest end so far on the track, which can be searched even where spans overlap.
    this.reach = new Float64Array(this.length);
    for (let at = 0; at < this.length; at++) {
      this.end[at] += this.start[at];
      const before = this.track[at - 1] === this.track[at] ? this.reach[at - 1] : -Infinity;
      this.reach[at] = Math.max(before, this.end[at]);
    }
  }

  /** How many events a track has in a time. @param {number} track @param {number} from @param {number} to */
  eventsBetween(track, from, to) {
    if (!this.before) {
      this.before = new Float64Array(this.length + 1);
      for (let at = 0; at < this.length; at++)
        this.before[at + 1] = this.before[at] + this.count[at];
    }
    const [first, last] = this.between(track, from, to);
    return this.before[last] - this.before[first];
  }

  /** @param {number} index */
  nameOf(index) {
    return this.block.texts[this.name[index]];
  }

  /**
   * The first span of a track that may touch a time, and the one after the last.
   * @param {number} track @param {number} from @param {number} to
   */
  between(track, from, to) {
    const low = firstAtLeast(this.track, track);
    const high = firstAtLeast(this.track, track + 1, low);
    const first = firstAtLeast(this.reach, from, low, high);
    return [first, firstAtLeast(this.start, Math.floor(to) + 1, first, high)];
  }
}

export class Layers {
  /**
   * @param {{resolutions: number[], windows: number[][]}} about The finest resolution comes first.
   * @param {number} shades
   */
  constructor({ resolutions, windows }, shades) {
    this.resolutions = resolutions;
    /** Where the layer of resolution 0 lacks no event. */
    this.windows = windows;
    this.summarised = resolutions.length > 0;
    this.shades = shades;
    /** @type {Map<number, Promise<Layer>>} */
    this.asked = new Map();
    /** @type {Map<number, Layer>} */
    this.loaded = new Map();
  }

  /** @param {number} resolution */
  load(resolution) {
    let layer = this.asked.get(resolution);
    if (!layer) {
      layer = readBlock(resolution ? `summary-${resolution}` : "events").then((block) => {
        const read = new Layer(block, resolution, this.shades);
        this.loaded.set(resolution, read);
        return read;
      });
      this.asked.set(resolution, layer);
    }
    return layer;
  }

  /**
   * A view from left to right, with the resolution that suits each part of it.
   * @param {number} from @param {number} to @param {number} pixel In nanoseconds.
   */
  plan(from, to, pixel) {
    if (!this.summarised) return [{ resolution: 0, from, to }];
    const resolution = this.resolutions.findLast((ns) => ns <= 2 * pixel) ?? this.resolutions[0];
    const parts = [];
    let at = from;
    for (const [start, end] of resolution > pixel || to - from < this.longest()
      ? this.windows
      : []) {
      if (end <= from || start >= to) continue;
      if (start > at) parts.push({ resolution, from: at, to: start });
      at = Math.min(end, to);
      parts.push({ resolution: 0, from: Math.max(start, from), to: at });
    }
    return at < to ? [...parts, { resolution, from: at, to }] : parts;
  }

  /** The length of the longest window. */
  longest() {
    return Math.max(0, ...this.windows.map(([start, end]) => end - start));
  }

  /**
   * A span of a summary as the event that it is, if the page holds that.
   * @param {Span} span @returns {Promise<Span>}
   */
  async sharpened(span) {
    const { layer, index } = span;
    if (!layer.resolution || layer.count[index] > 1) return span;
    const events = await this.load(0);
    const [first, last] = events.between(
      layer.track[index],
      layer.start[index],
      layer.start[index],
    );
    for (let at = first; at < last; at++) {
      if (events.start[at] === layer.start[index]) return { layer: events, index: at };
    }
    return span;
  }
}
