// The saved examples.

import { hex, oncePerFrame } from "./dom.js";

/** A shape that is smaller than this on the screen is shown as a dot of this size, so that it can be found. */
const DOT = 6;

export class ShapeLayer {
  /** @type {Map<number, Shape & {left: number, right: number, top: number, bottom: number}>} */
  shapes = new Map();
  /** @type {Map<string, string>} */
  #colours = new Map();
  redraw = oncePerFrame(() => this.#draw());

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import("./viewport.js").Viewport} viewport
   */
  constructor(canvas, viewport) {
    this.canvas = canvas;
    this.viewport = viewport;
    viewport.listeners.push(this.redraw);
  }

  /** @param {State} state */
  update({ shapes, classes }) {
    const colours = new Map(classes.map(({ key, colour }) => [key, hex(colour)]));
    if (shapes.length || String([...colours]) !== String([...this.#colours])) this.redraw();
    this.#colours = colours;
    for (const shape of shapes) {
      let [left, right, top, bottom] = [Infinity, -Infinity, Infinity, -Infinity];
      for (const [x, y] of shape.parts.flatMap(([, paths]) => paths[0])) {
        [left, right, top, bottom] = [Math.min(left, x), Math.max(right, x), Math.min(top, y), Math.max(bottom, y)];
      }
      if (shape.parts.length && shape.class) this.shapes.set(shape.id, { ...shape, left, right, top, bottom });
      else this.shapes.delete(shape.id);
    }
  }

  #draw() {
    const { viewport } = this;
    const [view, dot] = [viewport.bounds, DOT * devicePixelRatio];
    const inView = [...this.shapes.values()].filter(
      ({ left, right, top, bottom }) =>
        right >= view.left && left <= view.right && bottom >= view.top && top <= view.bottom,
    );
    const context = viewport.clear(this.canvas, !inView.length);
    context.lineJoin = "round";
    for (const { left, right, top, bottom, ...shape } of inView) {
      const isTiny = Math.max(right - left, bottom - top) * viewport.scale < dot;
      /** @type {Shape["parts"]} */
      const parts = isTiny ? [["point", [[[(left + right) / 2, (top + bottom) / 2]]]]] : shape.parts;
      for (const [kind, paths] of parts) {
        context.beginPath();
        for (const path of paths) trace(context, viewport, path);
        if (kind === "point") {
          context.beginPath();
          context.arc(...viewport.toScreen(paths[0][0]), dot / 2, 0, 2 * Math.PI);
        }
        outline(context, this.#colours.get(shape.class) ?? "grey", kind !== "line");
      }
    }
  }
}

/**
 * Adds a line through `points` to the context's path.
 * @param {CanvasRenderingContext2D} context
 * @param {import("./viewport.js").Viewport} viewport
 * @param {Point[]} points
 */
export function trace(context, viewport, points) {
  context.moveTo(...viewport.toScreen(points[0]));
  for (const point of points) context.lineTo(...viewport.toScreen(point));
}

/**
 * Draws the context's path in a colour with a white edge, which stands out on the image and on the map of its own class.
 * @param {CanvasRenderingContext2D} context
 * @param {string} colour
 * @param {boolean} isFilled
 */
export function outline(context, colour, isFilled) {
  [context.fillStyle, context.globalAlpha] = [colour, 0.35];
  if (isFilled) context.fill("evenodd");
  [context.strokeStyle, context.lineWidth, context.globalAlpha] = ["white", 3.5 * devicePixelRatio, 1];
  context.stroke();
  [context.strokeStyle, context.lineWidth] = [colour, 1.75 * devicePixelRatio];
  context.stroke();
}
