/** Ranks by time, coloured by the share of that time that went into one activity. */

import { readBlock } from "./data.js";
import { button, choices, make, swatch } from "./dom.js";
import { moment, rankRange, ticks } from "./format.js";
import { addGrid, rankMarks, scaleKey } from "./grid.js";
import { FAINT, INK } from "./palette.js";

// In pixels: the least height of a line, and the width of the bars of the ranks' means.
const LINE = 3;
const BARS = 110;
// In percent: how far from the median rank one must be to be named.
const APART = 8;

/** @param {number[]} values */
function median(values) {
  return Float64Array.from(values).sort()[(values.length - 1) >> 1] ?? 0;
}

/**
 * For each row its mean, and how far its cells are from the medians of their columns, on average.
 * @param {Float64Array} cells @param {number} rows
 */
function compared(cells, rows) {
  const columns = cells.length / rows;
  const usual = Array.from({ length: columns }, (_, column) => {
    const all = Array.from({ length: rows }, (_, row) => cells[row * columns + column]);
    return median(all.filter((value) => value >= 0));
  });
  return Array.from({ length: rows }, (_, row) => {
    const own = cells.subarray(row * columns, (row + 1) * columns);
    const known = own.filter((value) => value >= 0);
    const apart = own.reduce((sum, one, at) => sum + Math.abs(Math.max(one, 0) - usual[at]), 0);
    return { row, mean: known.reduce((a, b) => a + b, 0) / known.length, apart: apart / columns };
  });
}

/** @param {HTMLElement} panel @param {import("./main.js").Page} page */
export async function showHeatMap(panel, { palette, goTo }) {
  const { about, tables } = await readBlock("heat-map");
  const edges = tables.edges.numbers("time");
  const [firsts, lasts] = ["first", "last"].map((name) => tables.rows.numbers(name));
  const columns = edges.length - 1;
  const unknown = palette.of("unrecorded");
  const [remark, odd] = [make("span"), make("span", "odd")];
  const ranksOf = (/** @type {number} */ row) => rankRange(firsts[row], lasts[row]);
  let activity = "";
  /** @type {ReturnType<typeof compared>} */
  let rows = [];
  /** The row that each line shows, and those that are named beside the picture. */
  let [lines, outliers] = [rows, rows];

  /** @param {number} row @param {number} column */
  const share = (row, column) => tables.cells.numbers(activity)[row * columns + column];
  /** @param {number} row */
  const around = (row) => {
    const [first, last] = [
      firsts[Math.max(row - 1, 0)],
      lasts[Math.min(row + 1, lasts.length - 1)],
    ];
    return Array.from({ length: Math.min(last - first + 1, 64) }, (_, at) => first + at);
  };
  /** @param {string} name */
  const choose = (name) => {
    activity = name;
    rows = compared(tables.cells.numbers(name), firsts.length);
    const least = Math.max(APART, 3 * median(rows.map(({ apart }) => apart)));
    outliers = rows.filter(({ apart }) => apart >= least && rows.length > 2);
    outliers = outliers.sort((a, b) => b.apart - a.apart).slice(0, 5);
    const usual = median(rows.map(({ mean }) => mean).filter((mean) => mean >= 0));
    const named = outliers.map(({ row, mean }) => {
      const text = `${ranksOf(row)}: ${mean >= 0 ? `${mean.toFixed(0)}%` : "not recorded"}`;
      return button(text, () => goTo({ ranks: around(row) }), "link");
    });
    const unlike = named.length ? " Most unlike it:" : "";
    odd.replaceChildren(
      `The median rank: ${usual.toFixed(0)}% ${about.titles[name]}.${unlike}`,
      ...named,
    );
  };

  /** @param {CanvasRenderingContext2D} context @param {number} width @param {number} height */
  const beside = (context, width, height) => {
    const tall = height / lines.length;
    context.fillStyle = FAINT;
    context.fillText("mean, 0 to 100%", width + 8, -9);
    lines.forEach(({ mean }, line) => {
      context.fillStyle = `${FAINT}88`;
      context.fillRect(width + 8, line * tall, (BARS * mean) / 100, tall - Number(tall > 6));
    });
    const taken = [-Infinity];
    for (const outlier of outliers) {
      const y = (lines.indexOf(outlier) + 0.5) * tall;
      if (y < 0 || taken.some((other) => Math.abs(other - y) < 12)) continue;
      context.fillStyle = INK;
      context.fillText(`◀ ${ranksOf(outlier.row)}`, width + BARS + 12, Math.max(y, 4));
      taken.push(y);
    }
  };

  /** @param {number} width @param {number} height @returns {import("./grid.js").Picture} */
  const picture = (width, height) => {
    // Where ranks must share a line, a mean would hide the one that matters.
    const shared = Math.ceil((rows.length * LINE) / height);
    lines = Array.from({ length: Math.ceil(rows.length / shared) }, (_, line) =>
      rows.slice(line * shared, (line + 1) * shared).reduce((a, b) => (b.apart > a.apart ? b : a)),
    );
    const group = lasts[0] > firsts[0] ? " A row is the mean of neighbouring ranks." : "";
    const line =
      shared > 1 ? ` Of every ${shared} rows, the one least like the median is drawn.` : "";
    remark.textContent = `Click a place to see it in the timeline.${group}${line}`;
    const [first, last] = [edges[0], edges[columns]];
    const { step, values } = ticks(first, last, width / 110);
    return {
      rows: lines.length,
      columns,
      colour: (at, column) => palette.scale[share(lines[at].row, column)] ?? unknown,
      left: rankMarks(firsts, height / 22),
      top: values.map((time) => [(time - first) / (last - first), moment(time, step)]),
      titles: ["rank", "time"],
      beside,
    };
  };

  const titles = /** @type {[string, string][]} */ (Object.entries(about.titles));
  const chosen = choices(titles, (name) => {
    choose(name);
    paint();
  });
  const key = [
    scaleKey(palette.colours.scale, "0", "100%"),
    make("span", "", swatch(unknown), "not recorded"),
  ];
  panel.append(
    make("div", "tools", "Share of time", chosen, ...key),
    make("p", "remark", odd),
    make("p", "remark faint", remark),
  );
  choose(titles[0][0]);
  const paint = addGrid(panel, {
    picture,
    right: BARS + 130,
    describe: (line, column) => {
      const { row } = lines[line];
      const value = share(row, column);
      const when = moment(edges[column], edges[1] - edges[0]);
      return [
        `${ranksOf(row)} at ${when}`,
        value < 0 ? "not recorded" : `${value}% ${about.titles[activity]}`,
      ];
    },
    open: (line, column) => {
      const [from, to] = [edges[Math.max(column - 2, 0)], edges[Math.min(column + 3, columns)]];
      goTo({ ranks: around(lines[line].row), from, to });
    },
  });
}
