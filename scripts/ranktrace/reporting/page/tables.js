/** Time by kernel, call, NCCL operation or range, and its spread over the ranks. */

import { readBlock } from "./data.js";
import { button } from "./dom.js";
import { brief, count, duration, size } from "./format.js";
import { addTable, shareBar } from "./sortable.js";

/** @typedef {import("./sortable.js").Column} Column */

/** @param {string} key @param {string} title @param {string} meaning @returns {Column} */
function seconds(key, title, meaning) {
  return { key, title, meaning, show: (row) => duration(row[key] * 1e9) };
}

/** A table has those whose key its rows have. @type {Column[]} */
const COLUMNS = [
  { key: "calls", title: "count", show: (row) => count(row.calls) },
  seconds("seconds", "total", "Summed over the ranks"),
  {
    key: "share",
    title: "share",
    meaning: "Of the table's total",
    show: (row) => shareBar(row.share),
  },
  seconds("mean", "mean", "Of one launch"),
  seconds("shortest", "shortest", "Of one launch"),
  seconds("longest", "longest", "Of one launch"),
  seconds("gpu_seconds", "on the GPU", "From the first to the last GPU work that it launched"),
  { key: "bytes", title: "size", show: (row) => size(row.bytes) },
  seconds("min", "rank min", "The least total of any rank"),
  seconds("median", "rank median", "The median of the ranks' totals"),
  seconds("max", "rank max", "The greatest total of any rank"),
  { key: "slowest_rank", title: "most on", show: (row) => `rank ${row.slowest_rank}` },
];

/** @param {HTMLElement} panel @param {import("./main.js").Page} page @param {string} name Of its block. */
export async function showTable(panel, { findLongest }, name) {
  const block = await readBlock(name);
  const kind = name.replace("table-", "");
  // The timeline knows an operation of NCCL only by its kernel.
  const linked = kind !== "nccl";
  /** @param {Record<string, any>} row */
  const show = (row) => {
    const text = brief(row.name) || "(no name)";
    if (!linked) return text;
    return Object.assign(
      button(text, () => findLongest({ kind, name: row.name }), "link"),
      { title: row.name },
    );
  };
  const columns = COLUMNS.filter(({ key }) => key in block.tables.rows.columns);
  const remark = `Click a heading to sort${linked ? ", and a name to see its longest event" : ""}.`;
  addTable(
    panel,
    block,
    [{ key: "name", title: "name", text: true, show }, ...columns],
    "seconds",
    remark,
  );
}
