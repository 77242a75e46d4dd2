/** Numbers, times and names as a reader wants them. */

/** @param {number | bigint} value */
export function count(value) {
  return value.toLocaleString("en-US");
}

/** @param {number} value @param {string} noun */
export function counted(value, noun) {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

/** With so many digits, and all that stand before the point. @param {number} value @param {number} digits */
export function rounded(value, digits) {
  const near = Number(value.toPrecision(digits));
  if (Math.abs(near) < 1000 || Math.abs(near) >= 1e21) return `${near}`;
  return count(Math.abs(near) < 10 ** digits ? near : Math.round(value));
}

/** @param {number} value @param {number} step @param {string[]} units */
function scaled(value, step, units) {
  let unit = 0;
  for (; unit + 1 < units.length && Math.abs(value) >= step - 0.5; unit++) value /= step;
  return `${rounded(value, 3)} ${units[unit]}`.trim();
}

/** @param {number} ns */
export function duration(ns) {
  return ns ? scaled(ns, 1000, ["ns", "µs", "ms", "s"]) : "0";
}

/** @param {number} bytes */
export function size(bytes) {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);
}

/** @param {number} value @param {string} unit As CUPTI names it. */
export function quantity(value, unit) {
  if (Number.isNaN(value)) return "undefined";
  if (/^byte(\/s)?$/.test(unit)) return size(value) + unit.slice(4);
  return `${scaled(value, 1000, ["", "k", "M", "G", "T"])} ${unit}`.trim();
}

/** @param {number} share */
export function percent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/** A time in seconds, with the digits that tell steps of `step` apart. @param {number} ns */
export function moment(ns, step = 1) {
  const digits = Math.min(9, Math.max(0, 9 - Math.floor(Math.log10(step) + 1e-9)));
  return `${(ns / 1e9).toFixed(digits)} s`;
}

/** For example "solver.c:88"; empty where no line is known. @param {string} file @param {number} line */
export function place(file, line) {
  return file && line ? `${file.slice(file.lastIndexOf("/") + 1)}:${line}` : "";
}

/** @param {number} first @param {number} last */
export function rankRange(first, last) {
  return first === last ? `rank ${first}` : `ranks ${first}–${last}`;
}

/** As --ranks takes them, such as "0-3,7". @param {number[]} ranks */
export function rankList(ranks) {
  const has = new Set(ranks);
  const ordered = [...has].sort((a, b) => a - b);
  const lasts = ordered.filter((rank) => !has.has(rank + 1));
  const firsts = ordered.filter((rank) => !has.has(rank - 1));
  return firsts
    .map((first, at) => (first === lasts[at] ? first : `${first}-${lasts[at]}`))
    .join(",");
}

/** @param {string} text @param {number} most */
export function shortened(text, most) {
  return text.length <= most ? text : `${text.slice(0, most - 1)}…`;
}

/** A kernel's name without what all of them begin with. @param {string} name */
export function brief(name) {
  return name.replace(/^void /, "").replaceAll("(anonymous namespace)::", "");
}

/**
 * Round values for an axis.
 * @param {number} from @param {number} to @param {number} most
 */
export function ticks(from, to, most) {
  const rough = Math.max((to - from) / Math.max(most, 1), 1);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((times) => times * power >= rough) ?? 10);
  const values = [];
  for (let at = Math.ceil(from / step); at * step <= to; at++) values.push(at * step);
  return { step, values };
}
