/** The part of the time that the timeline shows, and its pixels. */

const SHORTEST_NS = 20;

export class Viewport {
  /** @param {number[]} extent The first and last nanosecond of the page. */
  constructor([first, last]) {
    this.first = first;
    this.last = last;
    this.from = first;
    this.to = last;
    this.width = 1;
  }

  get length() {
    return this.to - this.from;
  }

  /** The nanoseconds of one pixel. */
  get pixel() {
    return this.length / this.width;
  }

  /** @param {number} time */
  x(time) {
    return (time - this.from) / this.pixel;
  }

  /** @param {number} x */
  time(x) {
    return this.from + x * this.pixel;
  }

  /** As near to this span as the page's time allows. @param {number} from @param {number} to */
  show(from, to) {
    const length = this.allowed(to - from);
    this.from = Math.max(this.first, Math.min((from + to - length) / 2, this.last - length));
    this.to = this.from + length;
  }

  /** A span with room around it. @param {number} from @param {number} to */
  frame(from, to) {
    const margin = to > from ? to - from : this.length / 100;
    this.show(from - margin, to + margin);
  }

  /** The time under `x` stays there. @param {number} factor @param {number} x */
  zoom(factor, x = this.width / 2) {
    const length = this.allowed(this.length / factor);
    const from = this.time(x) - (length * x) / this.width;
    this.show(from, from + length);
  }

  /** @param {number} pixels */
  pan(pixels) {
    this.show(this.time(pixels), this.time(pixels + this.width));
  }

  /** @param {number} length */
  allowed(length) {
    return Math.min(Math.max(length, SHORTEST_NS), this.last - this.first);
  }
}
