// The keyboard.

import { byId } from "./dom.js";

/** How far an arrow moves the view, in CSS pixels: alone, and with Shift. */
const STRIDE = 120;
const NUDGE = 12;

/**
 * @param {import("./viewport.js").Viewport} viewport
 * @param {import("./tools.js").Tools} tools
 */
export function listenToKeys(viewport, tools) {
  /** @type {(id: string) => () => void} */
  const click = (id) => () => byId(id, HTMLElement).click();
  /** @type {(right: number, down: number) => (event: KeyboardEvent) => void} */
  const move = (right, down) => (event) => {
    const length = (event.shiftKey ? NUDGE : STRIDE) * devicePixelRatio;
    viewport.frame.focus();
    tools.aimAtCentre();
    viewport.moveBy(right * length, down * length);
  };
  /** @type {Record<string, (event: KeyboardEvent) => unknown>} */
  const plain = {
    b: () => tools.choose("brush"),
    p: () => tools.choose("polygon"),
    e: () => tools.choose("eraser"),
    v: () => tools.choose("pan"),
    x: () => tools.markCentre(),
    a: () => viewport.moveTo(viewport.x, viewport.y, 1),
    f: click("fit"),
    m: click("show-map"),
    d: click("show-doubt"),
    n: click("next"),
    "?": click("help"),
    "+": click("zoom-in"),
    "=": click("zoom-in"),
    "-": click("zoom-out"),
    "[": () => tools.resize(0.8),
    "]": () => tools.resize(1.25),
    " ": () => tools.holdSpace(true),
    enter: () => tools.finish(),
    escape: () => tools.cancel(),
    backspace: () => tools.dropCorner(),
    arrowleft: move(-1, 0),
    arrowright: move(1, 0),
    arrowup: move(0, -1),
    arrowdown: move(0, 1),
  };
  /** @type {typeof plain} */
  const withControl = {
    z: (event) => (event.shiftKey ? tools.edits.redo() : tools.dropCorner() || tools.edits.undo()),
    y: () => tools.edits.redo(),
  };

  addEventListener("keydown", (event) => {
    const [key, target] = [event.key.toLowerCase(), /** @type {HTMLElement} */ (event.target)];
    if (key === "escape" && target.id === "new-class") return viewport.frame.focus();
    if (belongsTo(target, key)) return;
    // On many keyboards the brackets need AltGr, which Windows reports as Ctrl with Alt.
    const hasControl = event.metaKey || (event.ctrlKey && !event.altKey);
    // The digits are known by their place, since a French keyboard gives them only with Shift.
    const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1];
    const chooseClass =
      digit && !event.altKey && !hasControl ? () => tools.classes.chooseByNumber(Number(digit)) : undefined;
    const bound = (hasControl ? withControl : plain)[key];
    const act = event.shiftKey || event.code.startsWith("Numpad") ? (bound ?? chooseClass) : (chooseClass ?? bound);
    if (!act || (event.altKey && !"[]".includes(key))) return;
    event.preventDefault();
    act(event);
  });
  addEventListener("keyup", (event) => event.key === " " && tools.holdSpace(false));
  addEventListener("blur", () => tools.holdSpace(false));
  // After a click on a button or a slider, the space bar and the arrows should move the view and not that control.
  addEventListener("click", (event) => {
    const isControl = event.target instanceof Element && event.target.closest("button, [type=range], [type=checkbox]");
    if (event.detail > 0 && isControl && !document.querySelector("dialog[open]") && !isControl.closest("form"))
      viewport.frame.focus();
  });
}

/**
 * Whether the focused element has its own use for a key.
 * @param {HTMLElement} target
 * @param {string} key
 */
function belongsTo(target, key) {
  if (document.querySelector("dialog[open]") || target.matches("input:not([type])")) return true;
  if (key.startsWith("arrow")) return target.matches("[type=range], select");
  return target.matches("button, input, select, summary") && (key === " " || key === "enter");
}
