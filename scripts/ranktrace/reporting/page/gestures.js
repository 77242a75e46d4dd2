/** What the mouse and the keys do to the timeline. */

import { describeCurve } from "./curves.js";
import { describe } from "./details.js";
import { byId, tooltip } from "./dom.js";
import { AXIS, MAP } from "./scene.js";

/** @typedef {import("./timeline.js").Timeline} Timeline */

const ZOOM_STEP = 1.6;
// In pixels: a press that moves no further is a click.
const STEADY = 4;

/** @param {Timeline} timeline */
function followWheel(timeline) {
  const { view, canvas } = timeline;
  /** @param {WheelEvent} event */
  const turned = (event) => {
    event.preventDefault();
    // Some browsers count in lines, and a pinch comes in much smaller steps.
    const scale =
      (event.deltaMode ? 30 : 1) * (event.ctrlKey && Math.abs(event.deltaY) < 30 ? 4 : 1);
    const sideways = event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY);
    if (sideways) view.pan((event.deltaX || event.deltaY) * scale);
    else view.zoom(ZOOM_STEP ** ((-event.deltaY * scale) / 120), event.offsetX);
    timeline.draw();
  };
  canvas.addEventListener("wheel", turned, { passive: false });
}

/** @param {Timeline} timeline */
function followPointer(timeline) {
  const { view, scene, canvas, scroller } = timeline;
  /** @type {{x: number, y: number, mode: "map" | "span" | "pan", moved: boolean} | null} */
  let drag = null;
  /** @param {number} x */
  const centre = (x) =>
    view.pan(view.x(view.first + ((view.last - view.first) * x) / view.width) - view.width / 2);

  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    const { offsetX: x, offsetY: y } = event;
    const mode = y < MAP ? "map" : y < AXIS || event.shiftKey ? "span" : "pan";
    drag = { x, y, mode, moved: false };
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", ({ offsetX: x, offsetY: y }) => {
    if (!drag || (!drag.moved && Math.hypot(x - drag.x, y - drag.y) < STEADY)) return;
    drag.moved = true;
    if (drag.mode === "map") centre(x);
    else if (drag.mode === "span") scene.band = [view.time(drag.x), view.time(x)];
    else {
      view.pan(drag.x - x);
      scroller.scrollTop += drag.y - y;
      [drag.x, drag.y] = [x, y];
    }
    timeline.draw();
  });
  canvas.addEventListener("pointerup", ({ offsetX: x, offsetY: y }) => {
    if (drag?.mode === "map") centre(x);
    else if (drag && !drag.moved) timeline.select(scene.spanAt(x, y));
    else if (drag?.mode === "span") {
      view.show(view.time(Math.min(x, drag.x)), view.time(Math.max(x, drag.x)));
      scene.band = null;
    }
    drag = null;
    timeline.draw();
  });
  canvas.addEventListener("pointercancel", () => {
    drag = null;
  });
  canvas.addEventListener("dblclick", () => timeline.frameSelected());
  tooltip(canvas, ({ offsetX: x, offsetY: y }) => {
    if (y < MAP) return ["The whole time", "Click to move the view."];
    const [curve, span] = [scene.rowAt(y)?.curve, scene.spanAt(x, y)];
    if (curve) return describeCurve(curve, view.time(x));
    return span ? describe(timeline, span) : [];
  });
}

/** @param {Timeline} timeline */
function followKeys(timeline) {
  const { view, canvas, scroller } = timeline;
  /** Keys zoom about the pointer while it is over the plot. @type {number | undefined} */
  let pointer;
  canvas.addEventListener("pointermove", (event) => {
    pointer = event.offsetX;
  });
  canvas.addEventListener("pointerleave", () => {
    pointer = undefined;
  });
  /** @type {[string, () => unknown, string?][]} The keys, their action, and a button that has it. */
  const actions = [
    ["w + =", () => view.zoom(ZOOM_STEP, pointer), "zoom-in"],
    ["s - _", () => view.zoom(1 / ZOOM_STEP, pointer), "zoom-out"],
    ["0 home", () => view.show(view.first, view.last), "zoom-all"],
    ["a arrowleft", () => view.pan(-view.width / 8)],
    ["d arrowright", () => view.pan(view.width / 8)],
    ["arrowup", () => scroller.scrollBy(0, -60)],
    ["arrowdown", () => scroller.scrollBy(0, 60)],
    ["pageup", () => scroller.scrollBy(0, -0.8 * scroller.clientHeight)],
    ["pagedown", () => scroller.scrollBy(0, 0.8 * scroller.clientHeight)],
    ["f", () => timeline.frameSelected()],
    [",", () => timeline.stepAlong(-1)],
    [".", () => timeline.stepAlong(1)],
    ["/", () => byId("search").focus()],
    ["escape", () => timeline.select(null)],
  ];
  for (const [keys, action, id] of actions) {
    const act = () => {
      action();
      timeline.draw();
    };
    if (id) byId(id).addEventListener("click", act);
    document.addEventListener("keydown", (event) => {
      const typing = event.target instanceof HTMLInputElement && event.target.type !== "checkbox";
      if (typing || event.ctrlKey || event.metaKey || event.altKey || byId("timeline").hidden)
        return;
      if (!keys.split(" ").includes(event.key.toLowerCase())) return;
      event.preventDefault();
      act();
    });
  }
}

/** @param {Timeline} timeline */
export function followGestures(timeline) {
  followWheel(timeline);
  followPointer(timeline);
  followKeys(timeline);
}
