// A canvas of tiles. They are loaded from the centre of the view outward, and those no longer wanted are dropped.

import { Refusal } from "./api.js";
import { oncePerFrame } from "./dom.js";

/** The pixels, and the tiles, that a layer keeps. */
const KEPT_PIXELS = 32e6;
const KEPT_TILES = 4096;
/** At most this many tiles are loaded to each side of the centre, so that a vast image does not flood the page. */
const REACH = 20;
/** Tiles that arrive within this long are drawn together, since with no GPU a frame costs more than a tile. */
const BATCH_MILLISECONDS = 250;

/**
 * A rectangle of the image, shown at one pixel in `step`. `grid` names the grid that it is a cell of.
 * @typedef {Record<"top" | "left" | "height" | "width" | "step", number> & {key: string, grid: string}} Tile
 *
 * What a layer shows. A tile is loaded again when `version` changes, and its old picture stays until then.
 * @typedef {object} TileSource
 * @property {number} step
 * @property {number} side The side of a tile, in the image's pixels.
 * @property {Point} origin A corner of one of the tiles.
 * @property {string} version
 * @property {(tile: Tile, signal: AbortSignal) => Promise<ImageBitmap | null>} load
 */

export class TileLayer {
  /** The share of the view's tiles that are up to date and on the screen. */
  share = 0;
  /** Whether the view holds more tiles than are loaded. */
  isPartial = false;
  /** @type {TileSource | null} */
  #source = null;
  /** The source and the view that `#wanted` is for, as JSON. */
  #showing = "";
  /** @type {Tile[]} */
  #wanted = [];
  /**
   * Oldest first. A tile that could not be loaded has no picture.
   * @type {Map<string, {tile: Tile, version: string, picture: ImageBitmap | null}>}
   */
  #loaded = new Map();
  /** @type {Map<string, {version: string, control: AbortController}>} */
  #loading = new Map();
  #batchTimer = 0;
  #redraw = oncePerFrame(() => this.#draw());

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {import("./viewport.js").Viewport} viewport
   * @param {number} parallel How many tiles are asked for at a time. A browser opens only six connections in all.
   * @param {{onDrawn: () => void, onFailure: (error: unknown) => void}} listeners
   */
  constructor(canvas, viewport, parallel, listeners) {
    this.canvas = canvas;
    this.viewport = viewport;
    this.parallel = parallel;
    this.listeners = listeners;
  }

  /**
   * Shows `source` in the present view.
   * @param {TileSource | null} source
   */
  show(source) {
    const { x, y, scale, width, height } = this.viewport;
    const showing = JSON.stringify([source, x, y, scale, width, height]);
    if (showing === this.#showing) return;
    [this.#showing, this.#source, this.share] = [showing, source, 0];
    this.#wanted = source ? this.#tilesInView(source) : [];
    const keys = new Set(this.#wanted.map((tile) => tile.key));
    for (const [key, { version, control }] of this.#loading) {
      if (version === source?.version && keys.has(key)) continue;
      control.abort();
      this.#loading.delete(key);
    }
    this.#loadMore();
    this.#redraw();
  }

  /** Drops every tile, for a source that shows something else altogether. */
  reset() {
    this.show(null);
    this.#loaded.forEach(({ picture }) => picture?.close());
    this.#loaded.clear();
  }

  /** @param {TileSource} source */
  #tilesInView({ step, side, origin }) {
    const { bounds, image, x, y } = this.viewport;
    const grid = [step, side, ...origin].join();
    this.isPartial = false;
    /**
     * The start and the length of each tile along one axis.
     * @type {(offset: number, start: number, end: number, centre: number, length: number) => number[][]}
     */
    const spans = (offset, start, end, centre, length) => {
      const pixels = [Math.max(start, 0), Math.ceil(Math.min(end, length)) - 1, centre];
      const [first, last, middle] = pixels.map((pixel) => Math.floor((pixel - offset) / side));
      const [from, to] = [Math.max(first, middle - REACH), Math.min(last, middle + REACH)];
      this.isPartial ||= from > first || to < last;
      const starts = Array.from({ length: to + 1 - from }, (_, index) => offset + (from + index) * side);
      return starts.map((own) => [Math.max(own, 0), Math.min(own + side, length) - Math.max(own, 0)]);
    };
    const columns = spans(origin[0], bounds.left, bounds.right, x, image.width);
    const tiles = spans(origin[1], bounds.top, bounds.bottom, y, image.height).flatMap(([top, height]) =>
      columns.map(([left, width]) => ({ key: `${grid}/${top}/${left}`, grid, top, left, height, width, step })),
    );
    /** @type {(tile: Tile) => number} */
    const distance = (tile) => Math.hypot(tile.left + tile.width / 2 - x, tile.top + tile.height / 2 - y);
    return tiles.sort((a, b) => distance(a) - distance(b));
  }

  /** @param {Tile} tile */
  #isCurrent(tile) {
    return this.#loaded.get(tile.key)?.version === this.#source?.version;
  }

  #loadMore() {
    for (const tile of this.#wanted) {
      if (!this.#source || this.#loading.size >= this.parallel) return;
      if (!this.#isCurrent(tile) && !this.#loading.has(tile.key)) void this.#load(tile, this.#source);
    }
  }

  /**
   * @param {Tile} tile
   * @param {TileSource} source
   */
  async #load(tile, { version, load }) {
    const control = new AbortController();
    this.#loading.set(tile.key, { version, control });
    let [picture, isRefused] = [/** @type {ImageBitmap | null} */ (null), false];
    try {
      picture = await load(tile, control.signal);
      // The server has something newer, and its news will bring another source.
      if (!picture) return;
    } catch (error) {
      isRefused = error instanceof Refusal;
      if (!control.signal.aborted) this.listeners.onFailure(error);
    }
    if (control.signal.aborted) return picture?.close();
    const old = this.#loaded.get(tile.key)?.picture ?? null;
    // The old picture stays only if the server could not be reached.
    const kept = picture ?? (isRefused ? null : old);
    if (kept !== old) old?.close();
    this.#loading.delete(tile.key);
    this.#loaded.delete(tile.key);
    this.#loaded.set(tile.key, { tile, version, picture: kept });
    this.#loadMore();
    if (this.#loading.size) this.#batchTimer ||= setTimeout(this.#redraw, BATCH_MILLISECONDS);
    else this.#redraw();
  }

  /**
   * Drops the oldest tiles that are over the limits, and all outdated ones once the view is complete.
   * @param {Set<string>} wanted
   */
  #forget(wanted) {
    /** @type {(tile: Tile) => number} */
    const area = (tile) => (tile.width * tile.height) / tile.step ** 2;
    let pixels = [...this.#loaded.values()].reduce((sum, { tile }) => sum + area(tile), 0);
    for (const [key, { tile, version, picture }] of this.#loaded) {
      const isOutdated = this.share === 1 && version !== this.#source?.version;
      if (wanted.has(key) || (!isOutdated && pixels <= KEPT_PIXELS && this.#loaded.size <= KEPT_TILES)) continue;
      pixels -= area(tile);
      picture?.close();
      this.#loaded.delete(key);
    }
  }

  #draw() {
    clearTimeout(this.#batchTimer);
    this.#batchTimer = 0;
    const [viewport, context] = [this.viewport, this.viewport.clear(this.canvas, !this.#loaded.size)];
    const own = this.#wanted.flatMap((tile) => this.#loaded.get(tile.key) ?? []);
    // Tiles of other grids stand in for those that have not come yet.
    const others = own.length < this.#wanted.length ? [...this.#loaded.values()] : [];
    const standIns = others.filter(({ tile }) => tile.grid !== this.#wanted[0].grid);
    context.imageSmoothingEnabled = viewport.scale < 2 && viewport.scale !== 1;
    for (const { tile, picture } of [...standIns.sort((a, b) => b.tile.step - a.tile.step), ...own]) {
      // Whole screen pixels leave no seam between two tiles.
      const [left, top] = viewport.toScreen([tile.left, tile.top]).map(Math.round);
      const [right, bottom] = viewport.toScreen([tile.left + tile.width, tile.top + tile.height]).map(Math.round);
      if (!picture || right < 0 || bottom < 0 || left > viewport.width || top > viewport.height) continue;
      const [width, height] = [right - left, bottom - top];
      if (standIns.length) context.clearRect(left, top, width, height);
      context.drawImage(picture, 0, 0, tile.width / tile.step, tile.height / tile.step, left, top, width, height);
    }
    this.share = this.#wanted.filter((tile) => this.#isCurrent(tile)).length / Math.max(1, this.#wanted.length);
    this.#forget(new Set(this.#wanted.map((tile) => tile.key)));
    this.listeners.onDrawn();
  }
}
