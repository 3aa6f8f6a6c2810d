// The map's tiles. The server sends classes and confidences, which are coloured here.

import { request } from "./api.js";

/** The range of a tile's side. Each tile also costs a halo, so a distant view, which needs many, takes the largest. */
const [LEAST_SIDE, LARGEST_SIDE] = [512, 1024];
/** The kernels work on a grid of this many pixels, so tiles that keep to it cost least. */
const ALIGNMENT = 16;
/** @type {Colour} */
const DOUBT = [176, 38, 214];
const NO_CLASS = 255;

/** The grid of near views. It is laid anew for each model, so that three tiles just span the view. */
let nearGrid = { version: -1, side: LEAST_SIDE, origin: /** @type {Point} */ ([0, 0]) };

/**
 * @param {number} image
 * @param {NonNullable<State["model"]>} model
 * @param {ClassInfo[]} classes
 * @param {import("./viewport.js").Viewport} viewport
 * @param {boolean} showsDoubt
 * @returns {import("./tiles.js").TileSource}
 */
export function mapTiles(image, model, classes, viewport, showsDoubt) {
  const step = Math.min(viewport.step, LARGEST_SIDE);
  if (step === 1 && nearGrid.version !== model.version) {
    const { left, top, right } = viewport.bounds;
    const [x, y] = [left, top].map((edge) => Math.floor(Math.max(edge, 0) / ALIGNMENT) * ALIGNMENT);
    const side = Math.ceil((Math.min(right, viewport.image.width) - x) / 3 / ALIGNMENT) * ALIGNMENT;
    nearGrid = { version: model.version, side: Math.min(Math.max(side, LEAST_SIDE), LARGEST_SIDE), origin: [x, y] };
  }
  const colours = model.classes.map((key) => classes.find((known) => known.key === key)?.colour);
  const table = lookUpTable((value) => {
    if (showsDoubt) return [...DOUBT, Math.min(255, 1.5 * (255 - value))];
    return colours[value] ? [...colours[value], 255] : [0, 0, 0, 0];
  });
  return {
    step,
    side: step === 1 ? nearGrid.side : LARGEST_SIDE,
    origin: step === 1 ? nearGrid.origin : [0, 0],
    version: JSON.stringify([model.version, colours, showsDoubt]),
    async load({ top, left, width, height }, signal) {
      const query = { image, version: model.version, top, left, height, width, step, confidence: showsDoubt };
      const bytes = new Uint8Array(await (await request("map", { query, signal })).arrayBuffer());
      if (!bytes.length) return null;
      const picture = new ImageData(Math.ceil(width / step), Math.ceil(height / step));
      const pixels = new Uint32Array(picture.data.buffer);
      const values = bytes.subarray(showsDoubt ? pixels.length : 0);
      for (let index = 0; index < pixels.length; index++)
        pixels[index] = bytes[index] === NO_CLASS ? 0 : table[values[index]];
      return createImageBitmap(picture);
    },
  };
}

/**
 * The pixel for each value of a byte.
 * @param {(value: number) => number[]} rgba
 */
function lookUpTable(rgba) {
  return new Uint32Array(Uint8Array.from(Array.from({ length: 256 }, (_, value) => rgba(value)).flat()).buffer);
}
