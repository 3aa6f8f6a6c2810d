// The list of classes: choosing, adding, changing and removing them.

import { byId, element, hex, swatch } from "./dom.js";

export class ClassPanel {
  /** @type {ClassInfo[]} */
  list = [];
  #chosenKey = "";
  /** The name of a class that was just asked for, which is chosen once the server has it. */
  #awaited = "";
  #input = byId("new-class", HTMLInputElement);

  /**
   * @param {import("./edits.js").Edits} edits
   * @param {(byUser: boolean) => void} onChoice
   */
  constructor(edits, onChoice) {
    this.edits = edits;
    this.onChoice = onChoice;
    byId("add-class", HTMLFormElement).onsubmit = (event) => {
      event.preventDefault();
      this.#awaited = this.#input.value.trim();
      edits.make({ type: "addClass", name: this.#awaited });
      this.#input.value = "";
    };
  }

  /** @returns {ClassInfo | undefined} */
  get chosen() {
    return this.list.find((known) => known.key === this.#chosenKey) ?? this.list[0];
  }

  /** @param {ClassInfo[]} list */
  update(list) {
    if (JSON.stringify(list) === JSON.stringify(this.list)) return;
    this.list = list;
    const awaited = list.find((known) => known.name === this.#awaited);
    if (awaited) [this.#chosenKey, this.#awaited] = [awaited.key, ""];
    const holder = byId("classes", HTMLElement);
    const focused = [...holder.querySelectorAll("button")].findIndex((button) => button === document.activeElement);
    holder.replaceChildren(...list.map((known, index) => this.#row(known, index)));
    holder.querySelectorAll("button")[focused]?.focus();
    this.#markChosen(false);
  }

  askForClass() {
    this.#input.focus();
  }

  /** @param {number} digit 0 stands for the tenth. */
  chooseByNumber(digit) {
    const known = this.list[(digit + 9) % 10];
    if (known) this.#choose(known);
  }

  /** @param {ClassInfo} known */
  #choose(known) {
    this.#chosenKey = known.key;
    this.#markChosen(true);
  }

  /** @param {boolean} byUser */
  #markChosen(byUser) {
    document.querySelectorAll("#classes .choose").forEach((button, index) => {
      button.ariaPressed = String(this.list[index] === this.chosen);
    });
    this.onChoice(byUser);
  }

  /**
   * @param {ClassInfo} known
   * @param {number} index
   */
  #row(known, index) {
    const choose = element(
      "button",
      { className: "choose", title: `${known.name}: ${known.shapes} drawn`, onclick: () => this.#choose(known) },
      index < 10 ? element("kbd", {}, String((index + 1) % 10)) : "",
      swatch(known.colour),
      element("span", { className: "name" }, known.name),
      element("span", { className: "note count" }, String(known.shapes)),
    );
    const change = { className: "change", ariaLabel: `Edit ${known.name}`, onclick: () => this.#edit(known) };
    return element("li", {}, choose, element("button", change, "Edit"));
  }

  /** @param {ClassInfo} known */
  #edit(known) {
    const dialog = byId("class-dialog", HTMLDialogElement);
    const [name, picker] = [byId("class-name", HTMLInputElement), byId("class-colour", HTMLInputElement)];
    [name.value, picker.value] = [known.name, hex(known.colour)];
    byId("class-form", HTMLFormElement).onsubmit = (event) => {
      event.preventDefault();
      const colour = /** @type {Colour} */ (
        [1, 3, 5].map((start) => parseInt(picker.value.slice(start, start + 2), 16))
      );
      if (known === this.chosen) this.#awaited = name.value.trim();
      this.edits.make({ type: "changeClass", class: known.key, name: name.value, colour });
      dialog.close();
    };
    byId("remove-class", HTMLButtonElement).onclick = () => {
      this.edits.make({ type: "removeClass", class: known.key });
      dialog.close();
    };
    dialog.showModal();
  }
}
