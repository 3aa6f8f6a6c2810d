// What the pointer does on the image: painting, polygons, erasing, moving and zooming.

import { byId, hex, oncePerFrame } from "./dom.js";
import { outline, trace } from "./shape-layer.js";

/** Distances in CSS pixels: between two recorded points of a stroke, and within which a click hits a corner. */
const POINT_SPACING = 2;
const CORNER_REACH = 6;
/** The smallest brush, in the image's pixels. It always holds the centre of one. */
const LEAST_RADIUS = 0.75;

export class Tools {
  tool = "brush";
  /** Whether the space bar is down, which moves the view whatever the tool. */
  #isSpaceDown = false;
  /**
   * The brush stroke that is being drawn, or the corners of the open polygon.
   * @type {Stroke | null}
   */
  #stroke = null;
  /**
   * The place under the pointer. With none, the brush is shown at the centre, where the keyboard paints.
   * @type {Point | null}
   */
  #pointer = null;
  /** @type {{place: Point, hasMoved: boolean} | null} */
  #grip = null;
  size = byId("size", HTMLInputElement);
  canvas = byId("tool-layer", HTMLCanvasElement);
  redraw = oncePerFrame(() => this.#draw());

  /**
   * @param {import("./viewport.js").Viewport} viewport
   * @param {import("./edits.js").Edits} edits
   * @param {import("./class-panel.js").ClassPanel} classes
   */
  constructor(viewport, edits, classes) {
    this.viewport = viewport;
    this.edits = edits;
    this.classes = classes;
    const { canvas } = this;
    canvas.addEventListener("pointerdown", (event) => this.#press(event));
    canvas.addEventListener("pointermove", (event) => this.#move(event));
    canvas.addEventListener("pointerup", (event) => this.#release(event));
    canvas.addEventListener("pointercancel", (event) => this.#release(event));
    canvas.addEventListener("pointerleave", () => this.aimAtCentre());
    canvas.addEventListener("contextmenu", (event) => event.preventDefault());
    canvas.addEventListener("wheel", (event) => this.#zoom(event), { passive: false });
    for (const button of toolButtons()) button.onclick = () => this.choose(button.dataset.tool ?? "");
    this.size.oninput = viewport.frame.onfocus = viewport.frame.onblur = this.redraw;
    viewport.listeners.push(this.redraw);
    this.choose(this.tool);
  }

  /** @param {string} tool */
  choose(tool) {
    this.tool = tool;
    for (const button of toolButtons()) button.ariaPressed = String(button.dataset.tool === tool);
    this.cancel();
    this.holdSpace(this.#isSpaceDown);
  }

  /** @param {boolean} isDown */
  holdSpace(isDown) {
    this.#isSpaceDown = isDown;
    this.canvas.classList.toggle("panning", isDown || this.tool === "pan");
    this.redraw();
  }

  /** @param {number} factor */
  resize(factor) {
    this.size.valueAsNumber = (factor > 1 ? Math.ceil : Math.floor)(this.size.valueAsNumber * factor);
    this.redraw();
  }

  aimAtCentre() {
    this.#pointer = null;
    this.redraw();
  }

  /** Does at the centre of the view what a click would do. */
  markCentre() {
    this.aimAtCentre();
    if (this.tool !== "pan") this.#mark([this.viewport.x, this.viewport.y]);
    if (this.tool !== "polygon") this.finish();
  }

  /** Saves the stroke or the polygon, and says whether there was one. */
  finish() {
    const [stroke, chosen] = [this.#stroke, this.classes.chosen];
    if (!stroke || (stroke.radius === null && stroke.points.length < 3)) return false;
    this.cancel();
    if (this.tool === "eraser") this.edits.make({ type: "erase", stroke });
    else if (chosen) this.edits.make({ type: "paint", stroke, class: chosen.key });
    return true;
  }

  cancel() {
    this.#stroke = null;
    this.redraw();
  }

  /** Drops the open polygon's last corner, and says whether there was one. */
  dropCorner() {
    if (this.#stroke?.radius !== null) return false;
    this.#stroke.points.pop();
    if (!this.#stroke.points.length) this.#stroke = null;
    this.redraw();
    return true;
  }

  get #radius() {
    return Math.max(LEAST_RADIUS, (this.size.valueAsNumber * devicePixelRatio) / 2 / this.viewport.scale);
  }

  /**
   * Whether two places are within this many CSS pixels on the screen.
   * @param {Point} a
   * @param {Point} b
   * @param {number} distance
   */
  #areNear(a, b, distance) {
    return Math.hypot(a[0] - b[0], a[1] - b[1]) * this.viewport.scale < distance * devicePixelRatio;
  }

  /**
   * Starts a stroke, or adds a corner. A corner on the first one or on the last, as in a double click, closes the polygon.
   * @param {Point} place
   */
  #mark(place) {
    if (this.tool !== "eraser" && !this.classes.chosen) return this.classes.askForClass();
    const radius = this.tool === "polygon" ? null : this.#radius;
    const { points } = (this.#stroke ??= { image: this.edits.connection.image, points: [], radius });
    const ends = [...points.slice(0, 1), ...points.slice(-1)];
    if (ends.some((end) => this.#areNear(end, place, CORNER_REACH))) this.finish();
    else points.push(place);
    this.redraw();
  }

  /** @param {PointerEvent} event */
  #press(event) {
    event.preventDefault();
    this.viewport.frame.focus();
    this.canvas.setPointerCapture(event.pointerId);
    const place = (this.#pointer = this.viewport.placeOf(event));
    if (event.button !== 0 || this.#isSpaceDown || this.tool === "pan") this.#grip = { place, hasMoved: false };
    else this.#mark(place);
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const { viewport } = this;
    const place = (this.#pointer = viewport.placeOf(event));
    if (this.#grip) {
      this.#grip.hasMoved ||= !this.#areNear(this.#grip.place, place, POINT_SPACING);
      viewport.moveTo(viewport.x + this.#grip.place[0] - place[0], viewport.y + this.#grip.place[1] - place[1]);
    } else if (this.#stroke?.radius) {
      const { points } = this.#stroke;
      if (!this.#areNear(points[points.length - 1], place, POINT_SPACING)) points.push(place);
    }
    this.redraw();
  }

  /** @param {PointerEvent} event */
  #release(event) {
    const isRightClick = event.button === 2 && !this.#grip?.hasMoved;
    if (this.#stroke?.radius || isRightClick) this.finish();
    this.#grip = null;
  }

  /** @param {WheelEvent} event */
  #zoom(event) {
    event.preventDefault();
    // A pinch on a touchpad comes as small turns of the wheel with Ctrl.
    const turn = event.deltaY * (event.deltaMode ? 30 : 1) * (event.ctrlKey ? 4 : 1);
    this.viewport.zoom(2 ** -Math.max(-1, Math.min(1, turn / 250)), this.viewport.placeOf(event));
  }

  #draw() {
    const { viewport } = this;
    const isKeyboard = !this.#pointer && viewport.frame.matches(":focus-visible");
    const cursor = this.#pointer ?? (isKeyboard ? /** @type {Point} */ ([viewport.x, viewport.y]) : null);
    const context = viewport.clear(this.canvas, !cursor && !this.#stroke && !this.edits.pending.length);
    context.lineCap = context.lineJoin = "round";
    for (const { action } of this.edits.pending) {
      if ("stroke" in action) this.#drawStroke(context, action.stroke, "class" in action ? action.class : undefined);
    }
    const key = this.tool === "eraser" ? undefined : this.classes.chosen?.key;
    if (this.#stroke) {
      const loose = this.#stroke.radius === null && cursor ? [cursor] : [];
      this.#drawStroke(context, { ...this.#stroke, points: [...this.#stroke.points, ...loose] }, key);
    }
    if (cursor && !this.canvas.classList.contains("panning")) {
      context.beginPath();
      context.arc(
        ...viewport.toScreen(cursor),
        this.tool === "polygon" ? 3 : this.#radius * viewport.scale,
        0,
        2 * Math.PI,
      );
      outline(context, this.#colourOf(key), false);
    }
  }

  /**
   * @param {CanvasRenderingContext2D} context
   * @param {Stroke} stroke
   * @param {string | undefined} key Its class. The eraser has none.
   */
  #drawStroke(context, { image, points, radius }, key) {
    if (image !== this.edits.connection.image) return;
    context.beginPath();
    trace(context, this.viewport, points);
    if (radius === null) {
      context.closePath();
      return outline(context, this.#colourOf(key), true);
    }
    // A line of no length would not be drawn.
    const [x, y] = this.viewport.toScreen(points[points.length - 1]);
    context.lineTo(x + 0.01, y);
    [context.strokeStyle, context.lineWidth, context.globalAlpha] = [
      this.#colourOf(key),
      2 * radius * this.viewport.scale,
      0.6,
    ];
    context.stroke();
  }

  /** @param {string | undefined} key */
  #colourOf(key) {
    return hex(this.classes.list.find((known) => known.key === key)?.colour ?? [40, 40, 40]);
  }
}

function toolButtons() {
  return /** @type {NodeListOf<HTMLButtonElement>} */ (document.querySelectorAll("button[data-tool]"));
}
