/** What the heat map and the matrix share: a plot of coloured cells with axes, and its key. */

import { make, sized, tooltip } from "./dom.js";
import { FAINT, INK, RULE } from "./palette.js";

/**
 * @typedef {object} Picture
 * @property {number} rows
 * @property {number} columns
 * @property {(row: number, column: number) => string} colour
 * @property {[number, string][]} left Marks of an axis, each with its place from 0 to 1.
 * @property {[number, string][]} top
 * @property {string[]} titles Of the left and the top axis.
 * @property {(context: CanvasRenderingContext2D, width: number, height: number) => void} [beside]
 *   Paints more, with the origin at the first cell.
 * @typedef {object} Grid
 * @property {(width: number, height: number) => Picture} picture
 * @property {(row: number, column: number) => string[]} describe
 * @property {(row: number, column: number) => unknown} open
 * @property {number} [right] Pixels for `beside`.
 * @property {boolean} [square]
 */

const LEFT = 64;
const TOP = 40;

/** @param {string[]} scale @param {string} least @param {string} most */
export function scaleKey(scale, least, most) {
  const bar = make("span", "scale");
  bar.style.backgroundImage = `linear-gradient(to right, ${scale.join(",")})`;
  return make("span", "key", least, bar, most);
}

/** Marks for rows of ranks, at round steps. @param {Float64Array} firsts @param {number} most */
export function rankMarks(firsts, most) {
  const step = [1, 2, 5, 10, 20, 50, 100, 200, 500].find((n) => firsts.length / n <= most) ?? 1000;
  /** @type {[number, string][]} */
  const marks = Array.from(firsts, (rank, row) => [(row + 0.5) / firsts.length, `${rank}`]);
  return marks.filter((_, row) => row % step === 0);
}

/** Fills the rest of a panel, and gives the function that paints anew. @param {HTMLElement} panel @param {Grid} grid */
export function addGrid(panel, grid) {
  const canvas = make("canvas");
  const frame = make("div", "grid", canvas);
  let shape = { rows: 1, columns: 1, width: 1, height: 1 };
  panel.append(frame);

  const paint = () => {
    let width = frame.clientWidth - LEFT - (grid.right ?? 16);
    let height = frame.clientHeight - TOP - 10;
    if (width <= 0 || height <= 0) return;
    if (grid.square) width = height = Math.min(width, height);
    const picture = grid.picture(width, height);
    const { rows, columns } = picture;
    height = grid.square ? height : Math.min(height, 48 * rows);
    shape = { rows, columns, width, height };
    const context = sized(canvas, frame.clientWidth, frame.clientHeight);
    context.translate(LEFT, TOP);
    // Cells end on the screen's own pixels, so that no seams show.
    const sharp = (/** @type {number} */ at) =>
      Math.round(at * devicePixelRatio) / devicePixelRatio;
    const gap = Math.min(height / rows, grid.square ? width / columns : Infinity) > 12 ? 1 : 0;
    for (let row = 0; row < rows; row++) {
      const [top, bottom] = [row, row + 1].map((at) => sharp((at * height) / rows));
      for (let column = 0; column < columns; column++) {
        const left = sharp((column * width) / columns);
        const right = sharp(((column + 1) * width) / columns) - (grid.square ? gap : 0);
        context.fillStyle = picture.colour(row, column);
        context.fillRect(left, top, right - left, bottom - top - gap);
      }
    }
    context.strokeStyle = RULE;
    context.strokeRect(-0.5, -0.5, width + 1, height + 1);
    picture.beside?.(context, width, height);
    context.fillStyle = FAINT;
    context.textAlign = "right";
    for (const [at, text] of picture.left) context.fillText(text, -6, at * height);
    context.textAlign = "center";
    for (const [at, text] of picture.top) context.fillText(text, at * width, -12);
    context.fillStyle = INK;
    context.fillText(picture.titles[1], width / 2, -29);
    context.rotate(-Math.PI / 2);
    context.fillText(picture.titles[0], -height / 2, 14 - LEFT);
  };

  /** @param {MouseEvent} event @returns {[number, number] | null} */
  const cellAt = ({ offsetX, offsetY }) => {
    const [x, y] = [(offsetX - LEFT) / shape.width, (offsetY - TOP) / shape.height];
    const inside = x >= 0 && x < 1 && y >= 0 && y < 1;
    return inside ? [Math.floor(y * shape.rows), Math.floor(x * shape.columns)] : null;
  };
  tooltip(canvas, (event) => {
    const cell = cellAt(event);
    canvas.style.cursor = cell ? "pointer" : "";
    return cell ? grid.describe(...cell) : [];
  });
  canvas.addEventListener("click", (event) => {
    const cell = cellAt(event);
    if (cell) grid.open(...cell);
  });
  // Painting can wrap the text above anew, which must not happen within the observer.
  new ResizeObserver(() => requestAnimationFrame(paint)).observe(frame);
  paint();
  return paint;
}
