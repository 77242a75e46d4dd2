/** What the timeline shows at a moment: it paints that, and finds what lies under the pointer. */

import { ARROWS, paintArrow, paintArrows } from "./arrows.js";
import { paintCurve } from "./curves.js";
import { causeOf } from "./details.js";
import { duration, moment, ticks } from "./format.js";
import { BAND, FAINT, INK, PAPER, RULE } from "./palette.js";
import { SpanPainter } from "./spans.js";

/**
 * @typedef {import("./layers.js").Span} Span
 * @typedef {import("./layers.js").Stretch} Stretch
 * @typedef {import("./layout.js").Row} Row
 * @typedef {import("./layout.js").Box} Box
 * @typedef {CanvasRenderingContext2D} Context
 */

// What does not scroll: a bar that stands for the whole time, the axis, and the critical path.
export const MAP = 10;
export const AXIS = 30;
export const PINNED = 50;

export class Scene {
  /**
   * @param {import("./viewport.js").Viewport} view @param {import("./layout.js").Layout} layout
   * @param {import("./layout.js").Track[]} tracks @param {string[]} kinds
   * @param {import("./palette.js").Palette} palette @param {number[][]} windows With full detail.
   */
  constructor(view, layout, tracks, kinds, palette, windows) {
    this.view = view;
    this.layout = layout;
    this.tracks = tracks;
    this.palette = palette;
    this.windows = windows;
    this.spans = new SpanPainter(view, palette, kinds);
    const path = tracks.filter((track) => track.kind === "critical_path");
    /** @type {Row} */
    this.pathRow = { y: AXIS + 2, height: PINNED - AXIS - 3, tracks: path };
    this.height = 0;
    this.scroll = 0;
    /** @type {Stretch[]} */
    this.stretches = [];
    /** @type {Span | null} */
    this.selected = null;
    /** A finding's time, or one that is being dragged over. @type {number[] | null} */
    this.band = null;
    this.arrowKinds = new Set(ARROWS.keys());
    /** As `paintArrows` gives it. @type {Map<string, number>} */
    this.arrowsPainted = new Map();
  }

  /** A box of the layout, on the canvas. @param {Box} box */
  placed({ y, height }) {
    return { y: y + PINNED - this.scroll, height };
  }

  /** @param {Box} box */
  isVisible({ y, height }) {
    return y + height > this.scroll && y < this.scroll + this.height - PINNED;
  }

  /** @param {Context} context */
  paint(context) {
    const { view, layout } = this;
    for (const [rank, head] of layout.headOf) {
      if (!this.isVisible(head)) continue;
      const { y, height } = this.placed(head);
      context.fillStyle = BAND;
      if (layout.unfolded.has(rank)) context.fillRect(0, y, view.width, height);
      context.fillStyle = RULE;
      context.fillRect(0, y, view.width, 1);
    }
    const marks = ticks(view.from, view.to, view.width / 90);
    context.fillStyle = BAND;
    for (const time of marks.values) context.fillRect(Math.round(view.x(time)), 0, 1, this.height);

    const rows = layout.rows.filter((row) => this.isVisible(row));
    this.eachStretch(context, (stretch) => {
      for (const row of rows) {
        this.spans.paint(context, stretch, row.tracks, this.placed(row));
        if (row.shades) this.spans.shade(context, stretch, row.tracks[0], this.placed(row.shades));
      }
    });
    for (const { curve, ...box } of rows) {
      if (curve) paintCurve(context, view, curve, this.placed(box), this.palette.of("nccl"));
    }
    this.paintLinks(context);
    this.paintPinned(context, marks);
    this.paintBand(context);
  }

  /** @param {Context} context @param {(stretch: Stretch) => void} paint */
  eachStretch(context, paint) {
    for (const stretch of this.stretches) {
      const [left, right] = [stretch.from, stretch.to].map((time) => Math.round(this.view.x(time)));
      context.save();
      context.beginPath();
      context.rect(left, 0, right - left, this.height);
      context.clip();
      paint(stretch);
      context.restore();
    }
  }

  /** The arrows, and the frame about the selected span. @param {Context} context */
  paintLinks(context) {
    const { view, selected, layout } = this;
    /** @param {Box | undefined} box */
    const placed = (box) => box && this.placed(box);
    const exact = selected && !selected.layer.resolution ? selected : null;
    const shown = this.stretches.find(({ layer }) => !layer.resolution)?.layer;
    const events = shown ?? exact?.layer;
    this.arrowsPainted = new Map();
    if (events) {
      const kinds = shown ? this.arrowKinds : new Set();
      const boxOf = (/** @type {number} */ track) => placed(layout.boxOf.get(track));
      const index = exact?.index ?? -1;
      this.arrowsPainted = paintArrows(context, view, events, kinds, index, boxOf, this.height);
    }
    const box = selected && layout.boxOf.get(selected.layer.track[selected.index]);
    if (!selected || !box) return;
    const { y, height } = this.placed(box);
    const left = Math.max(view.x(selected.layer.start[selected.index]), -5);
    const right = Math.min(view.x(selected.layer.end[selected.index]), view.width + 5);
    if (right < left) return;
    for (const [colour, width] of /** @type {const} */ ([
      [PAPER, 4],
      [INK, 2],
    ])) {
      context.strokeStyle = colour;
      context.lineWidth = width;
      context.strokeRect(left - 1, y - 1, right - left + 2, height + 1);
    }
    const cause = placed(layout.headOf.get(causeOf(selected)));
    if (!cause) return;
    const tip = { x: right, y: cause.y < y ? y : y + height };
    paintArrow(context, { x: right, y: cause.y + cause.height / 2 }, tip, [], true);
  }

  /** @param {Context} context @param {{step: number, values: number[]}} marks */
  paintPinned(context, marks) {
    const { view } = this;
    context.fillStyle = PAPER;
    context.fillRect(0, 0, view.width, PINNED);
    /** @param {number[]} span @param {string} colour @param {number} y @param {number} height */
    const onMap = ([from, to], colour, y, height) => {
      const scale = view.width / (view.last - view.first);
      const wide = Math.max((to - from) * scale, 3);
      context.fillStyle = colour;
      context.fillRect(Math.min((from - view.first) * scale, view.width - wide), y, wide, height);
    };
    onMap([view.first, view.last], BAND, 0, MAP);
    onMap([view.from, view.to], `${FAINT}70`, 0, MAP);
    for (const window of this.windows) onMap(window, this.palette.of("copy"), MAP - 5, 5);
    context.fillStyle = FAINT;
    // The band's length is written on the axis, in its middle.
    const band = this.bandEdges().reduce((from, to) => (from + to) / 2);
    for (const time of marks.values) {
      context.fillRect(Math.round(view.x(time)), MAP + 4, 1, AXIS - MAP - 4);
      const [text, x] = [moment(time, marks.step), view.x(time) + 4];
      const hidden = x < band + 40 && x + context.measureText(text).width > band - 40;
      if (!hidden) context.fillText(text, x, (MAP + AXIS) / 2 + 1);
    }
    context.fillStyle = RULE;
    for (const y of [AXIS, PINNED - 1]) context.fillRect(0, y, view.width, 1);
    this.eachStretch(context, (stretch) => {
      const { tracks } = this.pathRow;
      this.spans.paint(context, stretch, tracks, this.pathRow, ({ rank }) => ` on rank ${rank}`);
    });
  }

  /** Where the band begins and ends in the view; NaN if it is not there. */
  bandEdges() {
    const [left, right] = (this.band ?? []).map((time) => this.view.x(time)).sort((a, b) => a - b);
    const [from, to] = [Math.max(left, -1), Math.min(right, this.view.width + 1)];
    return from <= to ? [from, to] : [NaN, NaN];
  }

  /** @param {Context} context */
  paintBand(context) {
    const [from, to] = this.bandEdges();
    if (!this.band || Number.isNaN(from)) return;
    context.fillStyle = `${FAINT}18`;
    context.fillRect(from, PINNED, Math.max(to - from, 1), this.height);
    context.fillStyle = FAINT;
    const text = duration(Math.abs(this.band[1] - this.band[0]));
    const wide = context.measureText(text).width + 10;
    context.fillRect(from, AXIS - 3, to - from, 3);
    context.fillRect((from + to - wide) / 2, MAP + 3, wide, AXIS - MAP - 3);
    context.fillStyle = PAPER;
    context.fillText(text, (from + to - wide) / 2 + 5, (MAP + AXIS) / 2 + 1);
  }

  /** @param {number} y On the canvas. */
  rowAt(y) {
    if (y < PINNED) return y < AXIS ? undefined : this.pathRow;
    const within = y - PINNED + this.scroll;
    return this.layout.rows.find((row) => row.y <= within && within < row.y + row.height);
  }

  /**
   * The span under a point, or the nearest within a few pixels.
   * @param {number} x @param {number} y @returns {Span | null}
   */
  spanAt(x, y) {
    const time = this.view.time(x);
    const layer = this.stretches.find(({ from, to }) => from <= time && time <= to)?.layer;
    let found = null;
    let nearest = 3 * this.view.pixel;
    if (!layer) return null;
    for (const track of this.rowAt(y)?.tracks ?? []) {
      const [first, last] = layer.between(track.index, time - nearest, time + nearest);
      for (let index = first; index < last; index++) {
        const distance = Math.max(layer.start[index] - time, time - layer.end[index], 0);
        if (distance <= nearest) [found, nearest] = [{ layer, index }, distance];
      }
    }
    return found;
  }
}
