// Sends edits to the server one at a time, in order, and keeps this tab's undo and redo lists.

import { Refusal, RETRY_MILLISECONDS, sleep } from "./api.js";

/** The status with which the server says that another program has the file locked. */
const LOCKED = 503;

export class Edits {
  /**
   * The edits that the server has not yet confirmed.
   * @type {{id: number, action: Action, seen?: number}[]}
   */
  pending = [];
  /** @type {number[]} */
  undoable = [];
  /** @type {number[]} */
  redoable = [];

  /**
   * @param {import("./api.js").Connection} connection
   * @param {() => void} onChange
   * @param {(message: string) => void} onRefusal
   */
  constructor(connection, onChange, onRefusal) {
    this.connection = connection;
    this.onChange = onChange;
    this.onRefusal = onRefusal;
    addEventListener("beforeunload", (event) => this.pending.length && event.preventDefault());
  }

  /** @param {Action} action */
  make(action) {
    this.redoable = [];
    this.#queue(action, this.undoable);
  }

  undo() {
    const edit = this.undoable.pop();
    if (edit !== undefined) this.#queue({ type: "revert", edit }, this.redoable);
  }

  redo() {
    const edit = this.redoable.pop();
    if (edit !== undefined) this.#queue({ type: "revert", edit }, this.undoable);
  }

  /**
   * @param {Action} action
   * @param {number[]} list Where its id goes, so that it can be reverted.
   */
  #queue(action, list) {
    const id = Math.floor(Math.random() * Number.MAX_SAFE_INTEGER);
    list.push(id);
    if (this.pending.push({ id, action }) === 1) void this.#send();
    this.onChange();
  }

  async #send() {
    while (this.pending.length) {
      const { id, action, seen = this.connection.seen } = this.pending[0];
      try {
        await this.connection.save(id, seen, action);
      } catch (error) {
        if (!(error instanceof Refusal) || error.status === LOCKED) {
          if (error instanceof Refusal) this.onRefusal(`Waiting to save: ${error.message}`);
          // Shapes that arrive while these edits wait were not on the screen when they were drawn.
          for (const edit of this.pending) edit.seen ??= seen;
          await sleep(RETRY_MILLISECONDS);
          continue;
        }
        this.undoable = this.undoable.filter((other) => other !== id);
        this.redoable = this.redoable.filter((other) => other !== id);
        this.onRefusal(`${action.type === "revert" ? "Not undone" : "Not saved"}: ${error.message}`);
      }
      this.pending.shift();
      this.onChange();
    }
  }
}
