/** Paints the spans of the timeline's rows. */

import { brief, counted } from "./format.js";
import { INK, inkOn, mixed, PAPER } from "./palette.js";

/**
 * @typedef {import("./layers.js").Layer} Layer
 * @typedef {import("./layers.js").Stretch} Stretch
 * @typedef {import("./layout.js").Track} Track
 * @typedef {import("./layout.js").Box} Box
 * @typedef {{fill: string | CanvasPattern, solid: string, ink: string}} Style
 */

// In pixels: the least width of a span that is drawn by itself, and of one that is named.
const DISTINCT = 3;
const NAMED = 26;
// The least height of a row that has names, and a tint behind its bars.
const TALL = 12;
const TINT = "50";

/** Stripes tell waits and gaps from events without the help of colour. @param {string} colour */
function stripes(colour) {
  const tile = document.createElement("canvas");
  tile.width = tile.height = 6;
  const context = /** @type {CanvasRenderingContext2D} */ (tile.getContext("2d"));
  context.fillStyle = mixed(colour, PAPER, 0.72);
  context.fillRect(0, 0, 6, 6);
  context.fillStyle = mixed(colour, PAPER, 0.3);
  for (let x = 0; x < 6; x++) context.fillRect(x, 5 - x, 1, 1);
  return /** @type {CanvasPattern} */ (context.createPattern(tile, "repeat"));
}

export class SpanPainter {
  /**
   * @param {import("./viewport.js").Viewport} view @param {import("./palette.js").Palette} palette
   * @param {string[]} kinds
   */
  constructor(view, palette, kinds) {
    this.view = view;
    this.shades = palette.shadeCount;
    this.shading = `${palette.of("wait")}24`;
    /** By kind and shade. The last is for what a search does not match. @type {Style[]} */
    this.styles = kinds.flatMap((kind) =>
      palette.shades(kind).map((solid) => {
        if (kind === "wait") return { solid, fill: stripes(solid), ink: INK };
        if (kind === "unrecorded") return { solid, fill: stripes(palette.of("mark")), ink: INK };
        return { solid, fill: solid, ink: inkOn(solid) };
      }),
    );
    this.styles.push({ solid: "#e3e6ea", fill: "#e3e6ea", ink: "#7d8590" });
    /** For each text of a layer, whether it is searched for. @type {(layer: Layer) => Uint8Array | null} */
    this.matching = () => null;
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {Stretch} stretch
   * @param {Track[]} tracks @param {Box} box
   * @param {(track: Track) => string} suffix What follows a span's name.
   */
  paint(context, { layer, from, to }, tracks, box, suffix = () => "") {
    const { view } = this;
    const matches = this.matching(layer);
    const width = Math.ceil(view.width);
    // For each pixel, of its short spans: how full it is, and the style of the weightiest.
    const [full, weight, styles] = [0, 0, 0].map(() => new Float32Array(width));
    tracks.forEach((track, place) => {
      const [first, last] = layer.between(track.index, from, to);
      for (let at = first; at < last; at++) {
        const left = Math.max(view.x(layer.start[at]), -1);
        const right = Math.min(view.x(layer.end[at]), width + 1);
        const passedOver = matches !== null && !matches[layer.name[at]];
        const own = layer.kind[at] * this.shades + layer.shade[layer.name[at]];
        const style = passedOver ? this.styles.length - 1 : own;
        const share = layer.percent[at] / 100;
        if (right - left >= (layer.count[at] > 1 ? NAMED : DISTINCT)) {
          const name =
            right - left < NAMED || box.height < TALL ? "" : label(layer, at) + suffix(track);
          paintOne(context, this.styles[style], left, right, box, share, name);
          continue;
        }
        for (let x = Math.max(Math.floor(left), 0); x <= right && x < width; x++) {
          const filled = (Math.min(right, x + 1) - Math.max(left, x)) * share + 1e-6;
          const heavy = filled + (passedOver ? 0 : 2);
          full[x] += filled;
          if (heavy > weight[x]) {
            weight[x] = heavy;
            styles[x] = passedOver ? style : layer.kind[at] * this.shades;
          }
        }
      }
      if (tracks[place + 1]?.kind === track.kind) return;
      this.paintPixels(context, full, styles, box);
      full.fill(0);
      weight.fill(0);
    });
  }

  /**
   * @param {CanvasRenderingContext2D} context @param {Float32Array} full
   * @param {Float32Array} styles @param {Box} box
   */
  paintPixels(context, full, styles, box) {
    const heights = full.map((share) => (share ? barHeight(box, share) : 0));
    for (let x = 0, next = 1; x < full.length; x = next++) {
      while (heights[next] === heights[x] && styles[next] === styles[x]) next++;
      if (!heights[x]) continue;
      const { solid } = this.styles[styles[x]];
      // The tint lets even the shortest event show.
      context.fillStyle = solid + TINT;
      if (box.height >= TALL) context.fillRect(x, box.y, next - x, box.height - 1);
      context.fillStyle = solid;
      context.fillRect(x, box.y + box.height - 1 - heights[x], next - x, heights[x]);
    }
  }

  /**
   * Tints a box wherever a track of waits has one that is wide enough to tell.
   * @param {CanvasRenderingContext2D} context @param {Stretch} stretch
   * @param {Track} track @param {Box} box
   */
  shade(context, { layer, from, to }, track, box) {
    const [first, last] = layer.between(track.index, from, to);
    context.fillStyle = this.shading;
    for (let at = first; at < last; at++) {
      const left = Math.max(this.view.x(layer.start[at]), 0);
      const wide = Math.min(this.view.x(layer.end[at]), this.view.width) - left;
      if (wide >= DISTINCT && layer.count[at] === 1)
        context.fillRect(left, box.y, wide, box.height);
    }
  }
}

/** @param {Box} box @param {number} share */
function barHeight(box, share) {
  return Math.max(Math.round((box.height - 1) * Math.min(share, 1)), box.height < TALL ? 1 : 2);
}

/** @param {Layer} layer @param {number} index */
function label(layer, index) {
  return layer.count[index] > 1 ? counted(layer.count[index], "event") : brief(layer.nameOf(index));
}

/**
 * @param {CanvasRenderingContext2D} context @param {Style} style
 * @param {number} left @param {number} right @param {Box} box @param {number} share
 * @param {string} name
 */
function paintOne(context, style, left, right, box, share, name) {
  const wide = right - left - 0.6;
  const tall = barHeight(box, share);
  const partial = tall < box.height - 1;
  if (partial) {
    context.fillStyle = style.solid + TINT;
    context.fillRect(left, box.y, wide, box.height - 1);
  }
  context.fillStyle = style.fill;
  context.globalAlpha = partial && name ? 0.55 : 1;
  context.fillRect(left, box.y + box.height - 1 - tall, wide, tall);
  context.globalAlpha = 1;
  if (!name) return;
  let text = name.slice(0, wide / 4);
  const needed = context.measureText(text).width;
  if (needed > wide - 6 || text.length < name.length) {
    text = `${text.slice(0, Math.max(text.length * Math.min((wide - 16) / needed, 1), 1))}…`;
  }
  context.fillStyle = partial ? INK : style.ink;
  context.fillText(text, left + 4, box.y + box.height / 2, wide - 5);
}
