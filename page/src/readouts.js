// The scale bar and the coordinates.

import { byId, say } from "./dom.js";

/** The longest that the scale bar may be, in CSS pixels. */
const BAR = 160;

/**
 * @param {import("./viewport.js").Viewport} viewport
 * @param {ImageInfo} image
 */
export function showScale(viewport, { pixelMetres }) {
  const unitsPerPixel = ((pixelMetres ?? 1) * devicePixelRatio) / viewport.scale;
  const power = 10 ** Math.floor(Math.log10(BAR * unitsPerPixel));
  const length = power * ([5, 2].find((factor) => factor * power <= BAR * unitsPerPixel) ?? 1);
  const [amount, unit] = pixelMetres === null ? [length, "px"] : length >= 1000 ? [length / 1000, "km"] : [length, "m"];
  byId("scale", HTMLElement).style.width = `${length / unitsPerPixel}px`;
  say("scale", `${Number(amount.toPrecision(1))} ${unit}`);
}

/**
 * @param {Point} place
 * @param {ImageInfo} image
 */
export function showCoordinates([x, y], { corners, crs, width, height }) {
  const pixel = `column ${Math.floor(x)}, row ${Math.floor(y)}`;
  if (!corners) return say("coordinates", pixel);
  const [origin, right, below] = corners;
  const onMap = origin.map(
    (start, axis) => start + ((right[axis] - start) * x) / width + ((below[axis] - start) * y) / height,
  );
  // Enough digits to tell two pixels apart, in metres or in degrees.
  const digits = Math.ceil(-Math.log10(Math.hypot(right[0] - origin[0], right[1] - origin[1]) / width));
  const text = onMap.map((value) => value.toFixed(Math.min(Math.max(digits, 0), 12))).join(", ");
  say("coordinates", `${text}${crs ? ` (${crs})` : ""}  ·  ${pixel}`);
}
