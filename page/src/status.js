// What the page says: advice for a newcomer, whether all is saved, how far the map is, and errors.

import { Refusal } from "./api.js";
import { byId, fileName, percent, say } from "./dom.js";

const ERROR_MILLISECONDS = 10_000;
/** Advice ends once there are this many shapes. */
const PRACTISED = 6;
let errorTimer = 0;

/**
 * Shows a message, or the server's refusal, for a while. A server that is not reached has its own notice.
 * @param {unknown} error
 */
export function showError(error) {
  if (typeof error !== "string" && !(error instanceof Refusal)) return;
  say("error", typeof error === "string" ? error : `Sorry: ${error.message}`);
  clearTimeout(errorTimer);
  errorTimer = setTimeout(() => say("error", ""), ERROR_MILLISECONDS);
}

/**
 * @param {boolean} isOnline
 * @param {number} pending The edits that the server has not confirmed.
 * @param {string} file
 */
export function showSaving(isOnline, pending, file) {
  const unsaved = pending === 1 ? "1 change is not saved" : `${pending} changes are not saved`;
  const gone = `texseg has stopped, or the connection to it is lost. ${pending ? unsaved : "All your work is saved"}.`;
  say("offline", isOnline ? "" : `${gone}\nTo go on, run the same texseg label command again and use its new page.`);
  say("saving", pending === 0 ? `Saved in ${fileName(file)}` : isOnline ? "Saving…" : unsaved);
  byId("saving", HTMLElement).title = file;
  byId("saving", HTMLElement).classList.toggle("unsaved", !isOnline && pending > 0);
}

/**
 * @param {State} state
 * @param {import("./tiles.js").TileLayer | null} map The map's layer, unless it is hidden.
 */
export function showProgress({ model, learning, overviews, problem }, map) {
  let text = learning === "settled" ? "The map is up to date" : "Quick map; refining…";
  if (learning === "updating") text = "Learning…";
  else if (!model) text = "No map yet";
  else if (map && map.share < 1) text = `Mapping the view: ${percent(map.share)}`;
  else if (map?.isPartial) text = "Only the middle of so wide a view is mapped";
  say("progress", overviews < 100 ? `${text}  ·  Preparing distant views: ${overviews}%` : text);
  say("problem", problem ? `No map: ${problem}` : "");
}

/** @param {State} state */
export function showHint({ classes }) {
  const [drawn, shapes] = [
    classes.filter((known) => known.shapes > 0),
    classes.reduce((sum, known) => sum + known.shapes, 0),
  ];
  const bare = classes.findIndex((known) => known.shapes === 0);
  let hint = "";
  if (classes.length === 0) {
    hint =
      "Paint a few examples, and texseg maps the rest of the image.\nFirst name a class on the left, such as forest or water.";
  } else if (drawn.length < 2 && bare >= 0) {
    hint = `Choose ${classes[bare].name} on the left, and paint over a patch of it.\nScroll to zoom. Drag with the right button to move.`;
  } else if (drawn.length < 2) {
    hint = "Now add a second class, and paint a patch of that. The map then appears.";
  } else if (shapes < PRACTISED) {
    hint =
      "Paint wherever the map is wrong, or press Next place.\nEvery pixel gets one of your classes, so add one for each kind of ground.";
  }
  say("hint", hint);
}
