/** Reads the blocks that packing.py writes. Each is inflated when it is first asked for. */

/**
 * @typedef {object} Column
 * @property {"integer" | "rising" | "real" | "text"} kind
 * @property {number} at Where its first plane begins.
 * @property {number} width How many planes it has.
 * @property {string} least What is to be added to each row.
 * @typedef {{length: number, columns: Record<string, Column>, about: any}} Layout
 * @typedef {{about: any, texts: string[], tables: Record<string, Table>}} Block
 */

export class Table {
  /** @param {Layout} layout @param {Uint8Array} planes @param {string[]} texts */
  constructor(layout, planes, texts) {
    this.length = layout.length;
    this.columns = layout.columns;
    this.about = layout.about;
    this.planes = planes;
    this.texts = texts;
    /** @type {Map<string, Float64Array>} */
    this.decoded = new Map();
  }

  /** A whole column; of text, the places in `texts`. @param {string} name */
  numbers(name) {
    let values = this.decoded.get(name);
    if (!values) {
      values = this.decode(name);
      this.decoded.set(name, values);
    }
    return values;
  }

  /** One row of a column that is not rising, with all 64 bits. @param {string} name @param {number} row */
  exactly(name, row) {
    const { at, width, least } = this.columns[name];
    let value = 0n;
    for (let plane = width - 1; plane >= 0; plane--) {
      value = (value << 8n) | BigInt(this.planes[at + plane * this.length + row]);
    }
    return value + BigInt(least);
  }

  /** @param {string} name @param {number} row */
  number(name, row) {
    const real = this.columns[name].kind === "real";
    return real ? this.numbers(name)[row] : Number(this.exactly(name, row));
  }

  /** @param {string} name @param {number} row */
  text(name, row) {
    return this.texts[this.number(name, row)];
  }

  /** A small table as objects. @returns {Record<string, any>[]} */
  rows() {
    const columns = Object.entries(this.columns).map(([name, { kind }]) => {
      const numbers = Array.from(this.numbers(name));
      return { name, values: kind === "text" ? numbers.map((at) => this.texts[at]) : numbers };
    });
    return Array.from({ length: this.length }, (_, row) =>
      Object.fromEntries(columns.map(({ name, values }) => [name, values[row]])),
    );
  }

  /** @param {string} name */
  decode(name) {
    const { kind, at, width, least } = this.columns[name];
    const count = this.length;
    const values = new Float64Array(count);
    const raw = new Uint8Array(values.buffer);
    values.fill(Number(least));
    for (let plane = 0; plane < width; plane++) {
      const bytes = this.planes.subarray(at + plane * count);
      const weight = 256 ** plane;
      if (kind === "real") for (let row = 0; row < count; row++) raw[8 * row + plane] = bytes[row];
      else for (let row = 0; row < count; row++) values[row] += bytes[row] * weight;
    }
    if (kind === "rising") for (let row = 1; row < count; row++) values[row] += values[row - 1];
    return values;
  }
}

/** @param {string} name */
export function hasBlock(name) {
  return document.getElementById(`block-${name}`) !== null;
}

/** @param {string} name @returns {Promise<Block>} */
export async function readBlock(name) {
  const text = atob(document.getElementById(`block-${name}`)?.textContent ?? "");
  const packed = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) packed[at] = text.charCodeAt(at);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const size = new DataView(buffer).getUint32(0, true);
  const header = JSON.parse(new TextDecoder().decode(new Uint8Array(buffer, 4, size)));
  const planes = new Uint8Array(buffer, 4 + size);
  for (const [table, layout] of Object.entries(header.tables)) {
    header.tables[table] = new Table(layout, planes, header.texts);
  }
  return header;
}

/**
 * The first place from `low` up to `high` whose value is at least `value`, in sorted values.
 * @param {ArrayLike<number>} values @param {number} value
 */
export function firstAtLeast(values, value, low = 0, high = values.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}
