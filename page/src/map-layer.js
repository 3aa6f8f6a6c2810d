// The map's tiles. The server sends classes and confidences, which are coloured here.

import { request } from "./api.js";

/** Each tile also costs a halo, so a distant view, which needs many, takes larger ones. */
const NEAR_SIDE = 512;
const FAR_SIDE = 1024;
/** @type {Colour} */
const DOUBT = [255, 0, 170];
const NO_CLASS = 255;

/**
 * @param {number} image
 * @param {NonNullable<State["model"]>} model
 * @param {ClassInfo[]} classes
 * @param {number} viewStep
 * @param {boolean} showsDoubt
 * @returns {import("./tiles.js").TileSource}
 */
export function mapTiles(image, model, classes, viewStep, showsDoubt) {
  const side = viewStep === 1 ? NEAR_SIDE : FAR_SIDE;
  const step = Math.min(viewStep, side);
  const colours = model.classes.map((key) => classes.find((known) => known.key === key)?.colour);
  const table = lookUpTable((value) => {
    if (showsDoubt) return [...DOUBT, Math.min(255, 1.5 * (255 - value))];
    return colours[value] ? [...colours[value], 255] : [0, 0, 0, 0];
  });
  return {
    step,
    side,
    version: JSON.stringify([model.version, colours, showsDoubt]),
    async load({ row, col, width, height }, signal) {
      const query = { image, version: model.version, side, step, row, col, confidence: showsDoubt };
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
