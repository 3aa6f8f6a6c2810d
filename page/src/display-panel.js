// Which bands are shown, and how they are stretched.

import { byId } from "./dom.js";

/** @typedef {{red: number, green: number, blue: number, clip: number | null}} Display */

const CHANNELS = ["red", "green", "blue"].map((id) => byId(id, HTMLSelectElement));
const CLIP = byId("clip", HTMLSelectElement);

/**
 * Offers the bands of `image`. The user's choices stay if it has as many bands as the image before.
 * @param {ImageInfo} image
 * @param {() => void} onChange
 */
export function offerBands(image, onChange) {
  if (CHANNELS[0].length === image.bands.length) return;
  CHANNELS.forEach((select, channel) => {
    select.replaceChildren(
      ...image.bands.map((name, band) => new Option(name ? `${band + 1}: ${name}` : `Band ${band + 1}`)),
    );
    select.selectedIndex = image.shownBands[channel];
  });
  CLIP.options[0].disabled = !image.isEightBit;
  CLIP.value = image.isEightBit && image.bands.length <= 4 ? "" : "0.02";
  for (const select of [...CHANNELS, CLIP]) select.onchange = onChange;
}

/** @returns {Display} */
export function chosenDisplay() {
  const [red, green, blue] = CHANNELS.map((select) => select.selectedIndex);
  return { red, green, blue, clip: CLIP.value ? Number(CLIP.value) : null };
}
