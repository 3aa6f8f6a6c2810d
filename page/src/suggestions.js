// "Next place": flies to where one more example would help most, and says why.

import { request } from "./api.js";
import { byId, say } from "./dom.js";
import { showError } from "./status.js";

export class Suggestions {
  /**
   * The places not yet visited, best first, and the revision of the drawing that they were found for.
   * @type {Place[]}
   */
  #places = [];
  #revision = -1;
  /** @type {Place | undefined} */
  #shown;
  #isSearching = false;

  /**
   * @param {import("./viewport.js").Viewport} viewport
   * @param {import("./api.js").Connection} connection
   * @param {(image: number, view: number[]) => void} openImage
   */
  constructor(viewport, connection, openImage) {
    this.viewport = viewport;
    this.connection = connection;
    this.openImage = openImage;
    byId("next", HTMLButtonElement).onclick = () => this.#next().catch(showError);
    viewport.listeners.push(() => this.update());
  }

  /** Keeps the ring on its place, until the user has drawn something. */
  update() {
    const [ring, { state, image }] = [byId("place", HTMLElement), this.connection];
    byId("next", HTMLButtonElement).disabled = !state?.model;
    byId("next", HTMLButtonElement).style.cursor = this.#isSearching ? "progress" : "";
    ring.hidden = this.#shown?.image !== image || state?.revision !== this.#revision;
    if (!this.#shown) return;
    const [x, y] = this.viewport.toScreen([this.#shown.col + 0.5, this.#shown.row + 0.5]);
    [ring.style.left, ring.style.top] = [`${x / devicePixelRatio}px`, `${y / devicePixelRatio}px`];
  }

  async #next() {
    if (this.#isSearching) return;
    if (this.connection.state?.revision !== this.#revision || !this.#places.length) await this.#search();
    this.#shown = this.#places.shift();
    if (!this.#shown) return showError("No place stands out: nearly all the ground is labelled.");
    const { image, col, row, reason } = this.#shown;
    if (image !== this.connection.image) this.openImage(image, [col, row, devicePixelRatio]);
    say("reason", reason);
    this.viewport.flyTo([col + 0.5, row + 0.5], Math.max(this.viewport.scale, devicePixelRatio));
  }

  async #search() {
    this.#isSearching = true;
    this.update();
    try {
      this.#places = await (await request("suggest", { method: "POST" })).json();
      this.#revision = this.connection.state?.revision ?? -1;
    } finally {
      this.#isSearching = false;
      this.update();
    }
  }
}
