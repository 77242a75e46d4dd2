/** Counters and GPU memory, as tracks. */

import { firstAtLeast } from "./data.js";
import { duration, quantity } from "./format.js";
import { FAINT, mixed, PAPER } from "./palette.js";

/**
 * @typedef {object} Curve
 * @property {number} rank
 * @property {number} device
 * @property {string} name
 * @property {string} unit
 * @property {number} step The nanoseconds that a point sums up, or 1.
 * @property {string} how What a point is of its step: the mean or the peak.
 * @property {Float64Array} start
 * @property {Float64Array} length
 * @property {Float64Array} value
 * @property {number} top The greatest value of all curves of this name.
 */

/** @param {import("./data.js").Block} block @returns {Curve[]} */
export function readCurves({ tables: { curves, points } }) {
  /** @type {Map<string, number>} */
  const tops = new Map();
  let at = 0;
  const read = (curves?.rows() ?? []).map((curve) => {
    const [start, length, value] = ["start", "length", "value"].map((name) =>
      points.numbers(name).subarray(at, at + curve.points),
    );
    at += curve.points;
    const top = value.reduce((most, one) => (one > most ? one : most), tops.get(curve.name) ?? 0);
    tops.set(curve.name, top);
    return /** @type {Curve} */ ({ ...curve, start, length, value });
  });
  return read.map((curve) => ({ ...curve, top: tops.get(curve.name) ?? 0 }));
}

/**
 * A pixel shows the greatest of its points.
 * @param {CanvasRenderingContext2D} context @param {import("./viewport.js").Viewport} view
 * @param {Curve} curve @param {import("./layout.js").Box} box @param {string} colour
 */
export function paintCurve(context, view, curve, { y, height }, colour) {
  const highest = new Float64Array(Math.ceil(view.width)).fill(-1);
  const last = firstAtLeast(curve.start, view.to);
  for (let at = Math.max(firstAtLeast(curve.start, view.from) - 1, 0); at < last; at++) {
    const right = Math.min(view.x(curve.start[at] + curve.length[at]), highest.length - 1);
    for (let x = Math.max(Math.floor(view.x(curve.start[at])), 0); x <= right; x++) {
      if (curve.value[at] > highest[x]) highest[x] = curve.value[at];
    }
  }
  for (const [fill, thickness] of /** @type {const} */ ([
    [0.75, height],
    [0, 1],
  ])) {
    context.fillStyle = mixed(colour, PAPER, fill);
    highest.forEach((value, x) => {
      const tall = 1 + ((height - 5) * value) / (curve.top || 1);
      if (value >= 0) context.fillRect(x, y + height - 1 - tall, 1, Math.min(tall, thickness));
    });
  }
  const scale = `0 to ${quantity(curve.top, curve.unit)}`;
  context.fillStyle = `${PAPER}c0`;
  context.fillRect(0, y + 3, context.measureText(scale).width + 8, 14);
  context.fillStyle = FAINT;
  context.fillText(scale, 4, y + 10);
}

/** The lines of a tooltip. @param {Curve} curve @param {number} time */
export function describeCurve(curve, time) {
  const at = firstAtLeast(curve.start, time) - 1;
  if (at < 0 || time > curve.start[at] + curve.length[at]) return [curve.name, "no value here"];
  const over = curve.step > 1 ? `, the ${curve.how} of ${duration(curve.step)}` : "";
  return [curve.name, quantity(curve.value[at], curve.unit) + over];
}
