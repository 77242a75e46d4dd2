/** The timeline: what it shows and has selected, and the ways to a place in it. */

import { addControls, showLabels, showState } from "./controls.js";
import { readCurves } from "./curves.js";
import { readBlock } from "./data.js";
import { causeOf, detailsOf } from "./details.js";
import { byId, sized } from "./dom.js";
import { rankList } from "./format.js";
import { followGestures } from "./gestures.js";
import { Layers } from "./layers.js";
import { Layout } from "./layout.js";
import { PINNED, Scene } from "./scene.js";
import { Search } from "./search.js";
import { Viewport } from "./viewport.js";

/**
 * @typedef {import("./data.js").Block} Block
 * @typedef {import("./layers.js").Span} Span
 * @typedef {import("./layout.js").Track} Track
 * @typedef {{ranks: number[], from?: number, to?: number}} Place
 */

// Up to so many ranks are unfolded at first; and up to so many stay in view beside a place.
const FEW_RANKS = 4;
const SOME_RANKS = 12;
const LONGEST_LIST = 200;

export class Timeline {
  /**
   * @param {Block} overview @param {Block} block @param {Block} curves
   * @param {import("./palette.js").Palette} palette
   */
  constructor(overview, { about, tables }, curves, palette) {
    this.palette = palette;
    this.command = overview.about.command;
    /** @type {number[]} */
    this.run = overview.about.run;
    this.isOfSomeRanks = Boolean(overview.about.chosenRanks);
    /** @type {string[]} */
    this.kinds = about.kinds;
    /** @type {string[]} */
    this.kindsUsed = about.kindsUsed;
    this.mostEvents = about.mostEvents;
    this.eventsLeftOut = about.eventsLeftOut;
    this.pointsLeftOut = curves.about.leftOut;
    this.tracks = /** @type {Track[]} */ (
      tables.tracks.rows().map((track, index) => {
        return { ...track, index, kind: about.kinds[track.kind], home: about.homes[track.home] };
      })
    );
    const ranks = overview.tables.ranks.rows().map(({ rank, host }) => ({ rank, host }));
    this.view = new Viewport(overview.about.extent);
    this.layers = new Layers(about, palette.shadeCount);
    this.layout = new Layout(this.tracks, readCurves(curves), ranks);
    const marked = this.layers.summarised ? about.windows : [];
    this.scene = new Scene(this.view, this.layout, this.tracks, this.kinds, palette, marked);
    this.search = new Search(this);
    this.scene.spans.matching = (layer) => this.search.matching(layer);
    this.canvas = /** @type {HTMLCanvasElement} */ (byId("plot"));
    this.scroller = byId("scroller");
    /** The painting that is asked for and has not begun. @type {Promise<void> | null} */
    this.due = null;
    /** What the labels were made for. */
    this.labelled = "";

    const findings = overview.tables.findings.rows();
    // A trace that was recorded or cut in windows opens on those.
    const recorded = findings.find(({ kind, start, end }) => kind === "window" && end > start);
    if (recorded && !overview.about.chosenTime) this.view.show(recorded.start, recorded.end);
    const all = ranks.map(({ rank }) => rank);
    const blamed = findings.find(({ caveat, rank }) => !caveat && all.includes(rank))?.rank;
    this.layout.unfolded = new Set(all.length <= FEW_RANKS ? all : [blamed ?? all[0]]);
    addControls(this);
    followGestures(this);
    this.scroller.addEventListener("scroll", this.draw);
    new ResizeObserver(this.draw).observe(this.scroller);
    this.rearrange();
  }

  /** Paints in the next frame, once the layers that the view needs are read. */
  draw = () => {
    this.canvas.setAttribute("aria-busy", "true");
    this.due ??= new Promise(requestAnimationFrame).then(() => {
      this.due = null;
      return this.paint();
    });
    return this.due;
  };

  /** @returns {Promise<void>} */
  async paint() {
    const { view, scene, layers, scroller } = this;
    if (!scroller.clientHeight) return;
    view.width = Math.max(scroller.clientWidth - byId("labels").offsetWidth, 1);
    const plan = layers.plan(view.from, view.to, view.pixel);
    const stretches = plan.flatMap(({ resolution, from, to }) => {
      const layer = layers.loaded.get(resolution);
      return layer ? [{ layer, from, to }] : [];
    });
    if (stretches.length < plan.length) {
      await Promise.all(plan.map(({ resolution }) => layers.load(resolution)));
      return this.draw();
    }
    Object.assign(scene, { stretches, height: scroller.clientHeight, scroll: scroller.scrollTop });
    byId("stage").style.height = `${scene.height}px`;
    scene.paint(sized(this.canvas, view.width, scene.height));
    if (this.labelled !== `${scene.scroll} ${scene.height}`) showLabels(this);
    this.labelled = `${scene.scroll} ${scene.height}`;
    showState(this);
    this.canvas.setAttribute("aria-busy", `${this.due !== null}`);
  }

  /** After ranks were chosen, folded or unfolded. */
  rearrange() {
    const { layout } = this;
    layout.arrange();
    byId("extent").style.height = `${layout.height + PINNED}px`;
    const all = [...layout.headOf.keys()].every((rank) => layout.unfolded.has(rank));
    byId("unfold").textContent = all ? "Fold all" : "Unfold all";
    this.labelled = "";
    this.draw();
  }

  /** Shows only these ranks; null for all. @param {number[] | null} ranks */
  choose(ranks, typed = rankList(ranks ?? [])) {
    this.layout.chosen = ranks && new Set(ranks);
    if (ranks && ranks.length <= FEW_RANKS) this.layout.unfolded = new Set(ranks);
    /** @type {HTMLInputElement} */ (byId("ranks")).value = typed;
    byId("all-ranks").hidden = !ranks;
    this.rearrange();
  }

  /** @param {import("./layout.js").Box | undefined} box */
  scrollTo(box) {
    const { scroller } = this;
    const room = scroller.clientHeight - PINNED;
    if (box && (box.y < scroller.scrollTop || box.y + box.height > scroller.scrollTop + room)) {
      scroller.scrollTop = box.y - room / 3;
    }
  }

  /** Shows a time with these ranks unfolded, and the others folded or hidden. @param {Place} place */
  show({ ranks, from, to }) {
    const { layout } = this;
    const known = layout.ranks.map(({ rank }) => rank).filter((rank) => ranks.includes(rank));
    if (known.length) {
      layout.unfolded = new Set(known.slice(0, FEW_RANKS));
      this.choose(layout.ranks.length > SOME_RANKS ? known : null);
      this.scroller.scrollTop = 0;
      this.scrollTo(layout.headOf.get(known[0]));
    } else if (ranks[0] >= 0)
      byId("matches").textContent = `The timeline leaves rank ${ranks[0]} out.`;
    if (from === undefined || to === undefined) this.view.show(this.view.first, this.view.last);
    else this.view.frame(from, to);
    return this.draw();
  }

  /** @param {Span | null} span */
  async select(span) {
    const selected = span && (await this.layers.sharpened(span));
    this.scene.selected = selected;
    this.scene.band = null;
    byId("details").replaceChildren(...(selected ? detailsOf(this, selected) : []));
    byId("details").hidden = !selected;
    byId("help").hidden = selected !== null;
    return this.draw();
  }

  /** Selects a span, and moves the view no more than it takes to see it. @param {Span} span */
  reveal(span) {
    const { layout, view } = this;
    const { layer, index } = span;
    const { rank } = this.tracks[layer.track[index]];
    if (layout.chosen && !layout.chosen.has(rank)) this.choose([...layout.chosen, rank]);
    layout.unfolded.add(rank);
    this.rearrange();
    this.scrollTo(layout.boxOf.get(layer.track[index]));
    const [start, end] = [layer.start[index], layer.end[index]];
    const length = end - start;
    const small = length > 0 && length < 8 * view.pixel;
    if (small) view.frame(start - length, end + length);
    else if (length > view.length) view.frame(start, end);
    else if (start < view.from || end > view.to)
      view.pan(view.x(start + length / 2) - view.width / 2);
    return this.select(span);
  }

  frameSelected() {
    const { selected } = this.scene;
    if (!selected) return;
    this.view.frame(selected.layer.start[selected.index], selected.layer.end[selected.index]);
    this.draw();
  }

  /** Selects a neighbour of the selected span. @param {number} by */
  stepAlong(by) {
    const { selected } = this.scene;
    if (!selected) return;
    const { layer, index } = selected;
    if (layer.track[index + by] === layer.track[index]) this.reveal({ layer, index: index + by });
  }

  /**
   * The wait or call with exactly a finding's times, else its rank's call of that name that
   * overlaps them most.
   * @param {import("./overview.js").Finding} finding @returns {Promise<Span | null>}
   */
  async spanOf({ rank, waiter, name, start, end }) {
    const layers = [0, ...this.layers.resolutions.slice(0, 1)];
    const tracks = (this.layout.tracksOf.get(waiter < 0 ? rank : waiter) ?? []).filter(
      ({ kind }) => (waiter < 0 ? kind !== "critical_path" : kind === "wait"),
    );
    for (const resolution of layers) {
      const layer = await this.layers.load(resolution);
      let found = null;
      let most = 0;
      for (const track of tracks) {
        const [first, last] = layer.between(track.index, start, end);
        for (let index = first; index < last; index++) {
          const [from, to] = [layer.start[index], layer.end[index]];
          if (from === start && to === end) return { layer, index };
          const overlap = Math.min(to, end) - Math.max(from, start);
          const named = layer.count[index] === 1 && layer.nameOf(index) === name;
          if (named && overlap > most) [found, most] = [{ layer, index }, overlap];
        }
      }
      if (found) return found;
    }
    return null;
  }

  /** @param {import("./overview.js").Finding} finding */
  async showFinding(finding) {
    const { rank, waiter, start, end } = finding;
    const span = start < 0 ? null : await this.spanOf(finding);
    this.search.clear();
    this.view.show(this.view.first, this.view.last);
    // A finding without a moment compares its rank with the others, over the whole run.
    const [from, to] = start < 0 ? this.run : [start, end];
    const other = this.layout.ranks.find((one) => one.rank !== rank)?.rank ?? -1;
    this.show({ ranks: [rank, start < 0 ? other : waiter, span ? causeOf(span) : -1], from, to });
    if (span) this.scrollTo(this.layout.boxOf.get(span.layer.track[span.index]));
    await this.select(span);
    this.scene.band = [from, to];
    return this.draw();
  }

  /** The command that gives a part in full detail. @param {number} from @param {number} to @param {number[]} ranks */
  commandFor(from, to, ranks) {
    const time = `--time ${Math.max(Math.floor(from / 1e3), 0)}us:${Math.floor(to / 1e3) + 1}us`;
    const list = rankList(ranks);
    const some = list && list.length <= LONGEST_LIST ? ` --ranks ${list}` : "";
    return `${this.command}${some} ${time} -o part.html`;
  }
}

/** @param {Block} overview @param {import("./palette.js").Palette} palette */
export async function openTimeline(overview, palette) {
  const [block, curves] = await Promise.all(["timeline", "curves"].map(readBlock));
  return new Timeline(overview, block, curves, palette);
}
