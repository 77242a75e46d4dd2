/** Which rows of a heat map are unlike the others. Its cells are percentages, or -1 for unknown. */

/**
 * @typedef {object} Row
 * @property {number} row
 * @property {number} mean Of its known cells.
 * @property {number} apart How far its cells are from the medians of their columns, on average.
 */

// In percent: how far from the median one must be to be named.
const APART = 8;
const MOST_NAMED = 5;

/** Of the values that are known. @param {number[]} values */
function median(values) {
  const known = Float64Array.from(values.filter((value) => value >= 0)).sort();
  return (known[(known.length - 1) >> 1] + known[known.length >> 1]) / 2 || 0;
}

/** @param {Float64Array} cells @param {number} count Of the rows. */
export function compare(cells, count) {
  const columns = cells.length / count;
  const usual = Array.from({ length: columns }, (_, column) =>
    median(Array.from({ length: count }, (_, row) => cells[row * columns + column])),
  );
  /** @type {Row[]} */
  const rows = Array.from({ length: count }, (_, row) => {
    const own = cells.subarray(row * columns, (row + 1) * columns);
    const known = own.filter((value) => value >= 0);
    const apart = own.reduce((sum, one, at) => sum + Math.abs(Math.max(one, 0) - usual[at]), 0);
    return { row, mean: known.reduce((a, b) => a + b, 0) / known.length, apart: apart / columns };
  });
  const least = Math.max(APART, 3 * median(rows.map(({ apart }) => apart)));
  const outliers = rows.filter(({ apart }) => apart >= least).sort((a, b) => b.apart - a.apart);
  const mean = median(rows.map((row) => row.mean));
  return { cells, usual, rows, mean, outliers: outliers.slice(0, MOST_NAMED) };
}

/**
 * Of each few neighbours the one that is most apart, which their mean would hide.
 * @param {Row[]} rows @param {number} few
 */
export function mostApart(rows, few) {
  return Array.from({ length: Math.ceil(rows.length / few) }, (_, at) =>
    rows.slice(at * few, (at + 1) * few).reduce((a, b) => (b.apart > a.apart ? b : a)),
  );
}
