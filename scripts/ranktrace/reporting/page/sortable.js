/** A table that sorts by the column whose head is clicked, and can be narrowed by a text. */

import { button, make } from "./dom.js";
import { count, percent } from "./format.js";

/**
 * @typedef {Record<string, any>} Row
 * @typedef {object} Column
 * @property {string} key What it sorts by.
 * @property {string} title
 * @property {(row: Row) => import("./dom.js").Content} show
 * @property {string} [meaning]
 * @property {boolean} [text] Whether it is aligned left, searched, and first sorted upwards.
 */

// More rows at once would make sorting slow.
const PAGE = 200;

/** A percentage on a bar of that length. @param {number} share */
export function shareBar(share) {
  const bar = make("span", "share", percent(share));
  bar.style.backgroundSize = `${100 * share}% 100%`;
  return bar;
}

/**
 * @param {HTMLElement} panel @param {import("./data.js").Block} block With the table "rows".
 * @param {Column[]} columns @param {string} sorted The key by which the rows come, downwards.
 * @param {string} remark
 */
export function addTable(panel, block, columns, sorted, remark) {
  const rows = block.tables.rows.rows();
  const filter = Object.assign(make("input"), { type: "search", placeholder: "Filter by name" });
  const body = make("tbody");
  let [direction, shown] = [-1, PAGE];
  const more = button("", () => {
    shown = Infinity;
    fill();
  });

  const heads = columns.map(({ key, title, meaning, text }) => {
    const sort = () => {
      direction = key === sorted ? -direction : text ? 1 : -1;
      sorted = key;
      rows.sort((a, b) => direction * (text ? a[key].localeCompare(b[key]) : a[key] - b[key]));
      fill();
    };
    return Object.assign(make("th", text ? "text" : "", button(title, sort)), {
      title: meaning ?? "",
    });
  });
  const fill = () => {
    const part = filter.value.trim().toLowerCase();
    const wanted = rows.filter((row) =>
      columns.some(({ key, text }) => text && row[key].toLowerCase().includes(part)),
    );
    const cells = (/** @type {Row} */ row) =>
      columns.map(({ show, text }) => make("td", text ? "text" : "", show(row)));
    body.replaceChildren(...wanted.slice(0, shown).map((row) => make("tr", "", ...cells(row))));
    more.hidden = wanted.length <= shown;
    more.textContent = `Show all ${count(wanted.length)} rows`;
    columns.forEach(({ key }, at) => {
      const order = direction > 0 ? "ascending" : "descending";
      heads[at].setAttribute("aria-sort", key === sorted ? order : "none");
    });
  };
  filter.addEventListener("input", fill);
  filter.setAttribute("aria-label", filter.placeholder);
  fill();

  const all = block.about.rows;
  const cut = all > rows.length ? `The first ${count(rows.length)} of ${count(all)} rows. ` : "";
  const table = make("table", "", make("thead", "", make("tr", "", ...heads)), body);
  const tools = make("div", "tools", filter, make("span", "faint", cut + remark));
  panel.append(tools, make("div", "scrolls", table, more));
}
