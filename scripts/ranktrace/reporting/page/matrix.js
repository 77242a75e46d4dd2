/** Who sent how much to whom. */

import { readBlock } from "./data.js";
import { choices, make, swatch } from "./dom.js";
import { count, counted, rankRange, size } from "./format.js";
import { addGrid, rankMarks, scaleKey } from "./grid.js";
import { BAND, inkOn } from "./palette.js";

// In pixels: the least side of a cell that has its value written in it.
const WRITTEN = 56;

/** @param {HTMLElement} panel @param {import("./main.js").Page} page */
export async function showMatrix(panel, { palette, goTo }) {
  const { about, tables } = await readBlock("matrix");
  const [firsts, lasts] = ["first", "last"].map((name) => tables.rows.numbers(name));
  const [bytes, messages] = ["bytes", "messages"].map((name) => tables.cells.numbers(name));
  const side = firsts.length;
  const key = make("span");
  // On a light page the most traffic is darkest, so that a thin line of it shows.
  const scale = palette.scale.toReversed();
  let [values, spell] = [bytes, size];

  /** @param {number} width @returns {import("./grid.js").Picture} */
  const picture = (width) => {
    const used = values.filter((_, cell) => messages[cell] > 0).sort();
    const [least, most] = [used[0] ?? 0, used[used.length - 1] ?? 0];
    const logarithmic = most > 100 * Math.max(least, 1);
    const low = logarithmic ? Math.max(least, 1) : 0;
    const level = (/** @type {number} */ value) =>
      logarithmic
        ? Math.log(Math.max(value, low) / low) / Math.log(most / low)
        : value / (most || 1);
    const top = spell(most) + (logarithmic ? ", logarithmic" : "");
    key.replaceChildren(scaleKey(scale, spell(low), top));
    const colourOf = (/** @type {number} */ cell) =>
      messages[cell] ? scale[Math.round(100 * level(values[cell]))] : BAND;
    return {
      rows: side,
      columns: side,
      colour: (row, column) => colourOf(row * side + column),
      left: rankMarks(firsts, width / 22),
      top: rankMarks(firsts, width / 40),
      titles: ["sender", "receiver"],
      beside: (context) => {
        const pitch = width / side;
        context.textAlign = "center";
        values.forEach((value, cell) => {
          if (pitch < WRITTEN || !messages[cell]) return;
          context.fillStyle = inkOn(colourOf(cell));
          const [column, row] = [cell % side, Math.floor(cell / side)];
          context.fillText(spell(value), (column + 0.5) * pitch, (row + 0.5) * pitch);
        });
      },
    };
  };

  const chosen = choices(
    [
      ["bytes", "Bytes"],
      ["messages", "Messages"],
    ],
    (name) => {
      [values, spell] = name === "bytes" ? [bytes, size] : [messages, count];
      paint();
    },
  );
  const remarks = [
    "Sends, one-sided operations and NCCL sends; collectives are not counted.",
    lasts[0] > firsts[0] ? "A cell sums neighbouring ranks." : "",
    about.leftOut
      ? `${counted(about.leftOut, "message")} with an end outside these ranks left out.`
      : "",
    "Click a cell to see its ranks in the timeline.",
  ];
  panel.append(
    make("div", "tools", chosen, key, make("span", "", swatch(BAND), "none")),
    make("p", "remark faint", remarks.join(" ")),
  );
  const paint = addGrid(panel, {
    picture,
    square: true,
    describe: (row, column) => [
      `${rankRange(firsts[row], lasts[row])} to ${rankRange(firsts[column], lasts[column])}`,
      `${counted(messages[row * side + column], "message")}, ${size(bytes[row * side + column])}`,
    ],
    open: (row, column) => goTo({ ranks: [row, column].flatMap((at) => [firsts[at], lasts[at]]) }),
  });
}
