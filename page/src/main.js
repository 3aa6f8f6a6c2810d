// Starts the page, and connects its parts.

import { showAccuracy } from "./accuracy-panel.js";
import { Connection, request } from "./api.js";
import { ClassPanel } from "./class-panel.js";
import { chosenDisplay, offerBands } from "./display-panel.js";
import { byId, fileName } from "./dom.js";
import { Edits } from "./edits.js";
import { ExportDialog } from "./export-dialog.js";
import { imageTiles } from "./image-layer.js";
import { listenToKeys } from "./keys.js";
import { mapTiles } from "./map-layer.js";
import { showCoordinates, showScale } from "./readouts.js";
import { ShapeLayer } from "./shape-layer.js";
import { showError, showHint, showProgress, showSaving } from "./status.js";
import { Suggestions } from "./suggestions.js";
import { TileLayer } from "./tiles.js";
import { Tools } from "./tools.js";
import { Viewport } from "./viewport.js";

/** The doubt is faint where it is small, so it is shown this much more strongly than the classes. */
const DOUBT_GAIN = 1.5;
/** How long the view must rest before the address bar notes it, since browsers limit how often that may change. */
const REST_MILLISECONDS = 300;

/** @type {JobInfo} */
const job = await (await request("job")).json();
const [showMap, showDoubt, opacity] = ["show-map", "show-doubt", "opacity"].map((id) => byId(id, HTMLInputElement));
const imageChoice = byId("image", HTMLSelectElement);

const viewport = new Viewport(byId("view", HTMLElement));
const connection = new Connection(takeState, takeFailure);
const edits = new Edits(connection, showEdits, showError);
const classes = new ClassPanel(edits, takeClass);
const tools = new Tools(viewport, edits, classes);
const tileListeners = { onDrawn: showStatus, onFailure: showError };
const imageLayer = new TileLayer(byId("image-layer", HTMLCanvasElement), viewport, 2, tileListeners);
const mapLayer = new TileLayer(byId("map-layer", HTMLCanvasElement), viewport, 3, tileListeners);
const shapeLayer = new ShapeLayer(byId("shape-layer", HTMLCanvasElement), viewport);
const suggestions = new Suggestions(viewport, connection, openImage);
const exportDialog = new ExportDialog(edits);
let [hasView, wasOnline, restTimer] = [false, true, 0];

/**
 * @param {number} index
 * @param {number[]} view The column, row and scale to show, if they are known.
 */
function openImage(index, view = []) {
  const image = (viewport.image = job.images[index]);
  [imageChoice.selectedIndex, document.title] = [index, `${fileName(image.name)} – texseg`];
  [imageLayer, mapLayer].forEach((layer) => layer.reset());
  shapeLayer.shapes.clear();
  tools.cancel();
  offerBands(image, showTiles);
  void connection.follow(index);
  hasView = view.length === 3 && view.every(Number.isFinite);
  if (hasView) viewport.moveTo(view[0], view[1], view[2]);
}

/**
 * The whole image if that can be shown at once. Otherwise its actual pixels, where the user last drew.
 * @param {State} state
 */
function chooseView({ overviews }) {
  const { image } = viewport;
  hasView = true;
  const last = [...shapeLayer.shapes.values()].findLast(
    ({ left, top }) => left >= 0 && left < image.width && top >= 0 && top < image.height,
  );
  if (overviews === 100) viewport.fit();
  else viewport.moveTo(Math.round(last?.left ?? image.width / 2), Math.round(last?.top ?? image.height / 2), 1);
}

/** @param {State} state */
function takeState(state) {
  // Tiles that failed while the server was away are asked for again.
  if (!wasOnline) [imageLayer, mapLayer].forEach((layer) => layer.reset());
  wasOnline = true;
  shapeLayer.update(state);
  classes.update(state.classes);
  if (!hasView) chooseView(state);
  if (!state.classes.length && document.activeElement === document.body) classes.askForClass();
  showHint(state);
  showAccuracy(state);
  suggestions.update();
  showTiles();
  showEdits();
}

/** @param {unknown} error */
function takeFailure(error) {
  wasOnline = connection.isOnline;
  showError(error);
  showEdits();
}

/** @param {boolean} byUser */
function takeClass(byUser) {
  if (byUser && !["brush", "polygon"].includes(tools.tool)) tools.choose("brush");
  tools.redraw();
}

function showTiles() {
  const { state, image } = connection;
  if (!hasView || state?.image !== image) return;
  // Until there is a map, the image may use the map's connections too.
  imageLayer.parallel = state.model ? 2 : 4;
  imageLayer.show(imageTiles(image, chosenDisplay(), viewport.step, state.overviews));
  mapLayer.canvas.style.opacity = String(((showDoubt.checked ? DOUBT_GAIN : 1) * opacity.valueAsNumber) / 100);
  if (!state.model) mapLayer.reset();
  else mapLayer.show(showMap.checked ? mapTiles(image, state.model, state.classes, viewport, showDoubt.checked) : null);
  showStatus();
}

function showStatus() {
  const { state } = connection;
  if (!state) return;
  showProgress(state, showMap.checked ? mapLayer : null);
  // Tests and benchmarks wait on these: whether the image fills the view, and which revision's map does.
  document.body.dataset.imageShown = String(imageLayer.share === 1);
  document.body.dataset.mappedRevision = String(state.model && mapLayer.share === 1 ? state.model.revision : 0);
  document.body.dataset.revision = String(state.revision);
}

function showEdits() {
  showSaving(connection.isOnline, edits.pending.length, job.labels[connection.image] ?? job.labels[0]);
  byId("undo", HTMLButtonElement).disabled = !edits.undoable.length;
  byId("redo", HTMLButtonElement).disabled = !edits.redoable.length;
  exportDialog.update();
  tools.redraw();
}

function takeView() {
  const { x, y, scale } = viewport;
  showTiles();
  showScale(viewport, job.images[connection.image]);
  showCoordinates([x, y], job.images[connection.image]);
  clearTimeout(restTimer);
  const address = `#${connection.image}/${x.toFixed(1)}/${y.toFixed(1)}/${scale.toPrecision(4)}`;
  if (hasView) restTimer = setTimeout(() => history.replaceState(null, "", address), REST_MILLISECONDS);
}

viewport.listeners.push(takeView);
tools.canvas.addEventListener("pointermove", (event) =>
  showCoordinates(viewport.placeOf(event), job.images[connection.image]),
);
showMap.onchange = opacity.oninput = showTiles;
showDoubt.onchange = () => {
  showMap.checked = true;
  showTiles();
};
imageChoice.replaceChildren(...job.images.map(({ name }) => new Option(fileName(name))));
imageChoice.onchange = () => openImage(imageChoice.selectedIndex);
byId("image-section", HTMLElement).hidden = job.images.length < 2;
byId("undo", HTMLElement).onclick = () => edits.undo();
byId("redo", HTMLElement).onclick = () => edits.redo();
byId("zoom-in", HTMLElement).onclick = () => viewport.zoom(2);
byId("zoom-out", HTMLElement).onclick = () => viewport.zoom(0.5);
byId("fit", HTMLElement).onclick = () => viewport.fit();
byId("help", HTMLElement).onclick = () => byId("help-dialog", HTMLDialogElement).showModal();
for (const button of document.querySelectorAll("[data-close]"))
  button.addEventListener("click", () => button.closest("dialog")?.close());
listenToKeys(viewport, tools);

const [firstImage, ...firstView] = location.hash.slice(1).split("/").map(Number);
openImage(firstImage in job.images ? firstImage : 0, firstView);
