/** Makes elements. Strings become text nodes, and nothing in the page is parsed as markup. */

/** @typedef {Node | string} Content */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {string} classes @param {Content[]} children
 */
export function make(tag, classes = "", ...children) {
  const element = document.createElement(tag);
  if (classes) element.className = classes;
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {Content} content @param {() => unknown} action */
export function button(content, action, classes = "") {
  const element = make("button", classes, content);
  element.type = "button";
  element.addEventListener("click", action);
  return element;
}

/**
 * Buttons of which one is pressed, at first the first.
 * @param {[string, string][]} options Each one's value and label.
 * @param {(value: string) => unknown} choose
 */
export function choices(options, choose) {
  const buttons = options.map(([value, label], place) => {
    const element = button(label, () => {
      for (const other of buttons) other.setAttribute("aria-pressed", `${other === element}`);
      choose(value);
    });
    element.setAttribute("aria-pressed", `${place === 0}`);
    return element;
  });
  return make("span", "choices", ...buttons);
}

/** @param {string} colour */
export function swatch(colour) {
  const element = make("span", "swatch");
  element.style.backgroundColor = colour;
  return element;
}

/** Terms and their values. @param {[Content, Content][]} pairs */
export function definitions(pairs) {
  return make(
    "dl",
    "",
    ...pairs.flatMap(([term, is]) => [make("dt", "", term), make("dd", "", is)]),
  );
}

/**
 * Clears a canvas, gives it this size in CSS pixels, and keeps it sharp on dense screens.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function sized(canvas, width, height) {
  const ratio = window.devicePixelRatio;
  canvas.width = Math.round(width * ratio);
  canvas.height = Math.round(height * ratio);
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(ratio, ratio);
  context.font = `11px ${getComputedStyle(document.body).fontFamily}`;
  context.textBaseline = "middle";
  return context;
}

/**
 * Shows lines beside the pointer while it is over an element; the first is the title.
 * @param {HTMLElement} element @param {(event: PointerEvent) => string[]} lines
 */
export function tooltip(element, lines) {
  const tip = byId("tooltip");
  element.addEventListener("pointermove", (event) => {
    const said = event.buttons ? [] : lines(event);
    tip.hidden = said.length === 0;
    tip.replaceChildren(...said.map((line) => make("div", "", line)));
    const x = Math.min(event.clientX + 14, window.innerWidth - tip.offsetWidth - 4);
    const below = event.clientY + 18 + tip.offsetHeight < window.innerHeight;
    tip.style.left = `${x}px`;
    tip.style.top = `${event.clientY + (below ? 18 : -8 - tip.offsetHeight)}px`;
  });
  for (const type of ["pointerleave", "pointerdown", "wheel"]) {
    element.addEventListener(type, () => tip.toggleAttribute("hidden", true), { passive: true });
  }
}
