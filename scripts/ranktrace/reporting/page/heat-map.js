/** Ranks by time, coloured by the share of that time that went into one activity. */

import { readBlock } from "./data.js";
import { button, choices, make, swatch } from "./dom.js";
import { moment, rankRange, ticks } from "./format.js";
import { addGrid, rankMarks, scaleKey } from "./grid.js";
import { compare, mostApart } from "./outliers.js";
import { FAINT, INK } from "./palette.js";

// In pixels: the least height of a line, and the widths for the ranks' names and their means.
const LINE = 3;
const NAMES = 110;
const BARS = 100;
// From so many rows on, the pattern that all share would hide the few that differ.
const MANY_ROWS = 100;

class HeatMap {
  /** @param {HTMLElement} panel @param {import("./data.js").Block} block @param {import("./main.js").Page} page */
  constructor(panel, { about, tables }, { palette, goTo }) {
    this.palette = palette;
    this.goTo = goTo;
    this.titles = about.titles;
    this.cells = tables.cells;
    this.edges = tables.edges.numbers("time");
    this.columns = this.edges.length - 1;
    this.firsts = tables.rows.numbers("first");
    this.lasts = tables.rows.numbers("last");
    this.activity = Object.keys(this.titles)[0];
    this.compared = compare(this.cells.numbers(this.activity), this.firsts.length);
    /** The row that each line of the picture shows. */
    this.lines = this.compared.rows;
    this.key = make("span");
    this.odd = make("p", "remark odd");
    this.remark = make("p", "remark faint");

    /** @type {[string, string][]} */
    const modes = [
      ["share", "Share of time"],
      ["difference", "Difference from the median rank"],
    ];
    if (this.firsts.length >= MANY_ROWS) modes.reverse();
    this.mode = modes[0][0];
    const mode = choices(modes, (chosen) => {
      this.mode = chosen;
      paint();
    });
    const activity = choices(Object.entries(this.titles), (chosen) => {
      this.activity = chosen;
      this.compared = compare(this.cells.numbers(chosen), this.firsts.length);
      paint();
    });
    const unknown = make("span", "", swatch(palette.unknown), "not recorded");
    panel.append(
      make("div", "tools", activity, make("span", "gap"), mode, this.key, unknown),
      this.odd,
      this.remark,
    );
    this.explain(1);
    const paint = addGrid(panel, {
      right: NAMES + BARS + 20,
      picture: (width, height) => this.picture(width, height),
      describe: (line, column) => this.describe(this.lines[line].row, column),
      open: (line, column) => {
        const [from, to] = [Math.max(column - 2, 0), Math.min(column + 3, this.columns)];
        goTo({
          ranks: this.around(this.lines[line].row),
          from: this.edges[from],
          to: this.edges[to],
        });
      },
    });
  }

  /** @param {number} row */
  ranksOf(row) {
    return rankRange(this.firsts[row], this.lasts[row]);
  }

  /** The ranks of a row, and a neighbour on each side. @param {number} row */
  around(row) {
    const first = this.firsts[row];
    const own = Array.from({ length: this.lasts[row] - first + 1 }, (_, at) => first + at);
    return [...own, this.lasts[row - 1], this.firsts[row + 1]];
  }

  /** @param {number} row @param {number} column */
  colour(row, column) {
    const value = this.compared.cells[row * this.columns + column];
    if (value < 0) return this.palette.unknown;
    if (this.mode === "share") return this.palette.scale[value];
    return this.palette.diverging[Math.round((value - this.compared.usual[column]) / 2) + 50];
  }

  /** @param {number} row @param {number} column */
  describe(row, column) {
    const value = this.compared.cells[row * this.columns + column];
    const when = moment(this.edges[column], this.edges[1] - this.edges[0]);
    const share = `${value}% ${this.titles[this.activity]}; the median rank ${this.compared.usual[column]}%`;
    return [`${this.ranksOf(row)} at ${when}`, value < 0 ? "not recorded" : share];
  }

  /** The key and the sentences above the picture. @param {number} shared Rows to a line. */
  explain(shared) {
    const { palette, compared } = this;
    const isShare = this.mode === "share";
    this.key.replaceChildren(
      isShare ? scaleKey(palette.scale, "0", "100%") : scaleKey(palette.diverging, "less", "more"),
    );
    const named = compared.outliers.map(({ row, mean }) => {
      const text = `${this.ranksOf(row)}: ${mean >= 0 ? `${mean.toFixed(0)}%` : "not recorded"}`;
      return button(text, () => this.goTo({ ranks: this.around(row) }), "link");
    });
    const usual = `Share of time ${this.titles[this.activity]}: ${compared.mean.toFixed(0)}% on the median rank.`;
    this.odd.replaceChildren(usual, named.length ? " Most unlike it:" : "", ...named);
    this.remark.textContent = [
      "Click a place to see it in the timeline.",
      this.lasts[0] > this.firsts[0] ? "A row is the mean of neighbouring ranks." : "",
      shared > 1 ? `Of every ${shared} rows, the one least like the median is drawn.` : "",
    ].join(" ");
  }

  /** @param {number} width @param {number} height @returns {import("./grid.js").Picture} */
  picture(width, height) {
    const shared = Math.ceil((this.firsts.length * LINE) / height);
    this.lines = mostApart(this.compared.rows, shared);
    this.explain(shared);
    const [first, last] = [this.edges[0], this.edges[this.columns]];
    const { step, values } = ticks(first, last, width / 110);
    return {
      rows: this.lines.length,
      columns: this.columns,
      colour: (line, column) => this.colour(this.lines[line].row, column),
      left: rankMarks(this.firsts, height / 22),
      top: values.map((time) => [(time - first) / (last - first), moment(time, step)]),
      titles: ["rank", "time"],
      beside: (...where) => this.paintBeside(...where),
    };
  }

  /** @param {CanvasRenderingContext2D} context @param {number} width @param {number} height */
  paintBeside(context, width, height) {
    const tall = height / this.lines.length;
    context.fillStyle = FAINT;
    context.fillText("mean, 0 to 100%", width + NAMES, -9);
    context.fillStyle = `${FAINT}88`;
    this.lines.forEach(({ mean }, line) => {
      context.fillRect(width + NAMES, line * tall, (BARS * mean) / 100, tall - Number(tall > 6));
    });
    context.fillStyle = INK;
    const taken = [-Infinity];
    for (const outlier of this.compared.outliers) {
      const y = (this.lines.indexOf(outlier) + 0.5) * tall;
      if (y < 0 || taken.some((other) => Math.abs(other - y) < 12)) continue;
      context.fillText(`◀ ${this.ranksOf(outlier.row)}`, width + 3, y, NAMES - 6);
      taken.push(y);
    }
  }
}

/** @param {HTMLElement} panel @param {import("./main.js").Page} page */
export async function showHeatMap(panel, page) {
  return new HeatMap(panel, await readBlock("heat-map"), page);
}
