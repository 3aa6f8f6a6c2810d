// Which part of the image is on the screen. Screen lengths are in the device's own pixels.

const LARGEST_SCALE = 64;
const FLIGHT_MILLISECONDS = 450;

export class Viewport {
  /** The column and row at the centre. */
  x = 0;
  y = 0;
  /** The screen's pixels in one of the image's. */
  scale = 1;
  width = 1;
  height = 1;
  image = { width: 1, height: 1 };
  /** @type {(() => void)[]} */
  listeners = [];
  #flight = 0;

  /** @param {HTMLElement} frame */
  constructor(frame) {
    this.frame = frame;
    const measure = () => {
      [this.width, this.height] = [frame.clientWidth, frame.clientHeight].map((side) =>
        Math.max(1, Math.round(side * devicePixelRatio)),
      );
      this.listeners.forEach((listener) => listener());
    };
    measure();
    new ResizeObserver(measure).observe(frame);
  }

  /** The scale at which the whole image just fits. */
  get fittingScale() {
    return 0.97 * Math.min(this.width / this.image.width, this.height / this.image.height);
  }

  /** The power of two that tiles may be reduced by without looking coarse. */
  get step() {
    return 2 ** Math.max(0, Math.floor(0.3 - Math.log2(this.scale)));
  }

  /**
   * @param {number} x
   * @param {number} y
   * @param {number} scale
   */
  moveTo(x, y, scale = this.scale) {
    cancelAnimationFrame(this.#flight);
    this.x = Math.min(Math.max(x, 0), this.image.width);
    this.y = Math.min(Math.max(y, 0), this.image.height);
    this.scale = this.#allowed(scale);
    this.listeners.forEach((listener) => listener());
  }

  /**
   * Moves by this many of the screen's pixels.
   * @param {number} right
   * @param {number} down
   */
  moveBy(right, down) {
    this.moveTo(this.x + right / this.scale, this.y + down / this.scale);
  }

  /**
   * @param {number} factor
   * @param {Point} anchor The place that stays where it is.
   */
  zoom(factor, [x, y] = [this.x, this.y]) {
    const scale = this.#allowed(this.scale * factor);
    const shrink = this.scale / scale;
    this.moveTo(x + (this.x - x) * shrink, y + (this.y - y) * shrink, scale);
  }

  fit() {
    this.moveTo(this.image.width / 2, this.image.height / 2, this.fittingScale);
  }

  /**
   * Glides to a place, and rises on the way if it is far, so that the user keeps their bearings.
   * @param {Point} target
   * @param {number} scale
   */
  flyTo([x, y], scale) {
    const [start, from] = [performance.now(), { x: this.x, y: this.y, scale: this.scale }];
    const rise = Math.log(
      Math.max(1, (Math.hypot(x - from.x, y - from.y) * Math.sqrt(scale * from.scale)) / this.width),
    );
    const duration = matchMedia("(prefers-reduced-motion)").matches ? 1 : FLIGHT_MILLISECONDS;
    const advance = () => {
      const time = Math.min(1, (performance.now() - start) / duration);
      const eased = time * time * (3 - 2 * time);
      const zoom = from.scale ** (1 - eased) * scale ** eased * Math.exp(-4 * rise * time * (1 - time));
      this.moveTo(from.x + (x - from.x) * eased, from.y + (y - from.y) * eased, zoom);
      if (time < 1) this.#flight = requestAnimationFrame(advance);
    };
    advance();
  }

  /**
   * The place under the pointer.
   * @param {MouseEvent} event
   * @returns {Point}
   */
  placeOf(event) {
    const { left, top } = this.frame.getBoundingClientRect();
    const [across, down] = [event.clientX - left, event.clientY - top].map((length) => length * devicePixelRatio);
    return [this.x + (across - this.width / 2) / this.scale, this.y + (down - this.height / 2) / this.scale];
  }

  /**
   * @param {Point} place
   * @returns {Point}
   */
  toScreen([x, y]) {
    return [(x - this.x) * this.scale + this.width / 2, (y - this.y) * this.scale + this.height / 2];
  }

  /** The columns and rows at the edges of the screen. */
  get bounds() {
    const [across, down] = [this.width / 2 / this.scale, this.height / 2 / this.scale];
    return { left: this.x - across, right: this.x + across, top: this.y - down, bottom: this.y + down };
  }

  /**
   * Empties a canvas, and sizes it to the screen.
   * @param {HTMLCanvasElement} canvas
   * @param {boolean} staysEmpty It then gets no pixels, since a browser with no GPU blends all of them in every frame.
   */
  clear(canvas, staysEmpty) {
    const [width, height] = staysEmpty ? [0, 0] : [this.width, this.height];
    if (canvas.width !== width || canvas.height !== height) [canvas.width, canvas.height] = [width, height];
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    context.reset();
    return context;
  }

  /** @param {number} scale */
  #allowed(scale) {
    return Math.min(Math.max(scale, Math.min(this.fittingScale / 2, 1)), Math.max(LARGEST_SCALE, this.fittingScale));
  }
}
