// Export: its progress, and then its files, areas and commands.

import { Refusal, request } from "./api.js";
import { byId, element, percent, swatch } from "./dom.js";

/** The status with which the server names an output that exists. */
const EXISTS = 409;

export class ExportDialog {
  #dialog = byId("export-dialog", HTMLDialogElement);
  /** The export that is shown, as JSON. It is drawn only when it changes, so that its text can be selected. */
  #shown = "";
  /** Whether the state's export is ours, and not one from before the button was pressed. */
  #isFollowing = false;

  /** @param {import("./edits.js").Edits} edits */
  constructor(edits) {
    this.edits = edits;
    byId("export", HTMLButtonElement).onclick = () => this.#start(false);
    byId("export-replace", HTMLButtonElement).onclick = () => this.#start(true);
    byId("export-cancel", HTMLButtonElement).onclick = () =>
      request("export", { method: "DELETE" }).catch(() => this.#dialog.close());
  }

  update() {
    const { state, isOnline } = this.edits.connection;
    byId("export", HTMLButtonElement).disabled = !state?.model || !isOnline || this.edits.pending.length > 0;
    if (!isOnline && this.#isFollowing && isRunning(state?.export)) this.#dialog.close();
    const current = state?.export;
    if (!current || !this.#isFollowing || JSON.stringify(current) === this.#shown) return;
    this.#shown = JSON.stringify(current);
    this.#show(isRunning(current) ? ["cancel"] : ["close"], ...describe(current, state.classes));
    // The dialog may have been closed while the export ran.
    if (current.stage === "done" || current.stage === "failed") this.#dialog.showModal();
  }

  /** @param {boolean} overwrite */
  async #start(overwrite) {
    const { connection } = this.edits;
    [this.#isFollowing, this.#shown] = [false, ""];
    this.#show(["cancel"], ...describe({ stage: "training" }));
    this.#dialog.showModal();
    try {
      if (!isRunning(connection.state?.export)) await request("export", { method: "POST", body: { overwrite } });
      await connection.catchUp();
      this.#isFollowing = true;
      this.update();
    } catch (error) {
      if (!(error instanceof Refusal)) return this.#dialog.close();
      if (error.status === EXISTS)
        this.#show(
          ["close", "replace"],
          line(`${error.message} exists already. Replace the earlier export, both model and maps?`),
        );
      else this.#show(["close"], ...describe({ stage: "failed", message: error.message }));
    }
  }

  /**
   * @param {string[]} buttons
   * @param {Node[]} content
   */
  #show(buttons, ...content) {
    byId("export-body", HTMLElement).replaceChildren(...content);
    for (const name of ["cancel", "close", "replace"])
      byId(`export-${name}`, HTMLElement).hidden = !buttons.includes(name);
    byId(`export-${buttons[0]}`, HTMLElement).focus();
  }
}

/** @param {Export | null | undefined} current */
function isRunning(current) {
  return ["training", "mapping", "cancelling"].includes(current?.stage ?? "");
}

/**
 * @param {Export} current
 * @param {ClassInfo[]} known
 */
function describe(current, known = []) {
  switch (current.stage) {
    case "training":
      return [line("Training on all your examples…"), element("progress", {})];
    case "mapping":
      return [
        line(`Mapping every pixel: ${current.percent}%`),
        element("progress", { max: 100, value: current.percent }),
      ];
    case "cancelling":
      return [line("Stopping…"), element("progress", {})];
    case "cancelled":
      return [line("The export was cancelled.")];
    case "failed":
      return [line(`The export failed: ${current.message}`)];
    case "done":
      return [
        ...current.maps.flatMap((map) => [line(`The map is ${map.path}`), areas(map, known)]),
        line(`The model is ${current.model}`),
        line("These commands do the same. The last one maps other images too."),
        element("pre", {}, current.commands.join("\n")),
      ];
  }
}

/**
 * @param {WrittenMap} map
 * @param {ClassInfo[]} known The page's classes, which have names for those that the layer holds as codes.
 */
function areas({ classes }, known) {
  const total = classes.reduce((sum, { pixels }) => sum + pixels, 0);
  const head = ["Class", "Share", classes[0].hectares === null ? "Pixels" : "Hectares"].map((name) =>
    element("th", {}, name),
  );
  const rows = classes.map(({ name, colour, pixels, hectares }) => {
    const digits =
      (hectares ?? 1) < 1
        ? { maximumSignificantDigits: 2 }
        : { minimumFractionDigits: hectares ? 2 : 0, maximumFractionDigits: 2 };
    const cells = [percent(pixels / Math.max(total, 1)), (hectares ?? pixels).toLocaleString(undefined, digits)];
    return element(
      "tr",
      {},
      element("td", {}, swatch(colour), ` ${known.find(({ key }) => key === name)?.name ?? name}`),
      ...cells.map((text) => element("td", {}, text)),
    );
  });
  return element("table", {}, element("tr", {}, ...head), ...rows);
}

/** @param {string} text */
function line(text) {
  return element("p", {}, text);
}
