/** Finds events by a part of their names, and steps through them in order of time. */

import { withDomain } from "./details.js";
import { byId } from "./dom.js";
import { count } from "./format.js";

/**
 * @typedef {import("./layers.js").Layer} Layer
 * @typedef {import("./layers.js").Span} Span
 */

/** A block may have cut either name short. @param {string} one @param {string} other */
function isSame(one, other) {
  const begins = (/** @type {string} */ whole, /** @type {string} */ cut) =>
    cut.endsWith("…") && whole.startsWith(cut.slice(0, -1));
  return one === other || begins(one, other) || begins(other, one);
}

export class Search {
  /** @param {import("./timeline.js").Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.input = /** @type {HTMLInputElement} */ (byId("search"));
    /** @type {((name: string) => boolean) | null} */
    this.test = null;
    /** @type {Map<Layer, Uint8Array>} */
    this.matched = new Map();
    /** @type {Promise<Span[]> | null} */
    this.found = null;
    this.at = -1;
    this.input.addEventListener("input", () => {
      const part = this.input.value.trim().toLowerCase();
      this.look(part ? (name) => name.toLowerCase().includes(part) : null);
    });
    this.input.addEventListener("keydown", (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      if (event.key !== "Escape") return;
      this.clear();
      byId("plot").focus();
    });
    byId("next").addEventListener("click", () => this.step(1));
    byId("previous").addEventListener("click", () => this.step(-1));
  }

  clear() {
    this.input.value = "";
    this.look(null);
  }

  /** For each text of a layer, whether it matches; null without a search. @param {Layer} layer */
  matching(layer) {
    const { test } = this;
    if (test && !this.matched.has(layer)) {
      this.matched.set(
        layer,
        Uint8Array.from(layer.block.texts, (text) => Number(test(text))),
      );
    }
    return this.matched.get(layer) ?? null;
  }

  /** @param {((name: string) => boolean) | null} test */
  look(test) {
    this.test = test;
    this.matched.clear();
    this.found = null;
    this.at = -1;
    byId("matches").textContent = test ? "Enter finds the next" : "";
    this.timeline.draw();
  }

  /** The events that the page holds, and of the rest what the finest summary names. */
  async gather() {
    const { layers, tracks } = this.timeline;
    /** @type {Span[]} */
    const found = [];
    for (const resolution of [0, ...layers.resolutions.slice(0, 1)]) {
      const layer = await layers.load(resolution);
      const matches = this.matching(layer);
      for (let index = 0; matches && index < layer.length; index++) {
        if (!matches[layer.name[index]]) continue;
        // The critical path repeats the names of the events that it runs through.
        if (tracks[layer.track[index]].kind === "critical_path") continue;
        const [start, end] = [layer.start[index], layer.end[index]];
        const held = resolution && layers.windows.some(([from, to]) => start <= to && end >= from);
        if (!held) found.push({ layer, index });
      }
    }
    return found.sort((a, b) => a.layer.start[a.index] - b.layer.start[b.index]);
  }

  /** The first step goes to the first match from the view's left edge. @param {number} by */
  async step(by) {
    if (!this.test) return;
    this.found ??= this.gather();
    const found = await this.found;
    const left = this.timeline.view.from;
    const ahead = () =>
      Math.max(
        found.findIndex(({ layer, index }) => layer.end[index] >= left),
        0,
      );
    await this.go(found, this.at < 0 ? ahead() + Math.min(by, 0) : this.at + by);
  }

  /** Goes to the longest event of a table's row. @param {{kind: string, name: string}} row */
  async longest({ kind, name }) {
    const { tracks } = this.timeline;
    // The timeline names a range without its domain, which may end at any colon.
    const colons = kind === "range" ? [...name.matchAll(/:/g)] : [];
    const names = [name, ...colons.map(({ index }) => name.slice(index + 1))];
    /** A summary has no domains. @param {Span} span */
    const isOfRow = (span) =>
      tracks[span.layer.track[span.index]].kind === kind &&
      (kind !== "range" || span.layer.resolution > 0 || isSame(withDomain(span), name));
    this.look((text) => names.some((one) => isSame(text, one)));
    this.found = this.gather().then((all) => all.filter(isOfRow));
    const found = await this.found;
    this.input.value = found[0]?.layer.nameOf(found[0].index) ?? name;
    const lengths = found.map(({ layer, index }) =>
      layer.count[index] > 1 ? 0 : layer.end[index] - layer.start[index],
    );
    await this.go(found, lengths.indexOf(lengths.reduce((a, b) => Math.max(a, b), 0)));
  }

  /** @param {Span[]} found @param {number} at */
  async go(found, at) {
    const partly = this.timeline.layers.summarised ? " that the summary names" : "";
    if (!found.length) {
      byId("matches").textContent = `no match${partly}`;
      return;
    }
    this.at = (at + found.length) % found.length;
    byId("matches").textContent = `${count(this.at + 1)} of ${count(found.length)}${partly}`;
    await this.timeline.reveal(found[this.at]);
  }
}
