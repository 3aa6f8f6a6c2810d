// The image's tiles.

import { request } from "./api.js";

/** A tile's side in its own pixels, as the server cuts it. */
const SIDE = 512;
/** Tiles of at least this step come from overviews, and are loaded again as those are built, in this many rounds. */
const OVERVIEW_STEP = 4;
const ROUNDS = 10;

/**
 * @param {number} image
 * @param {import("./display-panel.js").Display} display
 * @param {number} step
 * @param {number} overviews The percentage of them that are built.
 * @returns {import("./tiles.js").TileSource}
 */
export function imageTiles(image, display, step, overviews) {
  const round = step < OVERVIEW_STEP ? ROUNDS : Math.floor((overviews * ROUNDS) / 100);
  return {
    step,
    side: SIDE * step,
    origin: [0, 0],
    version: JSON.stringify([display, round]),
    async load({ top, left }, signal) {
      const [row, col] = [top / (SIDE * step), left / (SIDE * step)];
      const response = await request("image", { query: { image, step, row, col, ...display }, signal });
      return createImageBitmap(await response.blob());
    },
  };
}
