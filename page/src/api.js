// Talks to the server, and keeps the latest state that it has sent.

/** The server holds a request for news for 5 seconds, so one that takes this long has been lost. */
const LOST_MILLISECONDS = 12_000;
export const RETRY_MILLISECONDS = 1000;

/** The server's refusal of a request, in words. Any other failure means that the server was not reached. */
export class Refusal extends Error {
  /**
   * @param {string} message
   * @param {number} status
   */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @param {string} name
 * @param {{query?: Record<string, unknown>, method?: string, body?: unknown, signal?: AbortSignal}} options
 */
export async function request(name, { query = {}, method = "GET", body, signal } = {}) {
  const given = Object.entries(query).filter(([, value]) => value !== null);
  const search = new URLSearchParams(given.map(([key, value]) => [key, String(value)]));
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(`api/${name}?${search}`, { method, headers, body: JSON.stringify(body), signal });
  // A server that was started again on the same port has another token, and so is not ours.
  if (response.status === 403) throw new Error("the server has gone");
  if (!response.ok) throw new Refusal(await response.text(), response.status);
  return response;
}

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** Follows the server's state by long polling. */
export class Connection {
  /** @type {State | null} */
  state = null;
  isOnline = true;
  image = 0;
  /** The revision of the image's shapes that the page has. */
  #revision = 0;
  /** The latest revision that the page has seen on any image. */
  seen = 0;
  #poll = new AbortController();

  /**
   * @param {(state: State) => void} onState
   * @param {(error: unknown) => void} onFailure
   */
  constructor(onState, onFailure) {
    this.onState = onState;
    this.onFailure = onFailure;
  }

  /**
   * Starts following the image with this index.
   * @param {number} image
   */
  async follow(image) {
    this.#poll.abort();
    const { signal } = (this.#poll = new AbortController());
    [this.image, this.#revision] = [image, 0];
    let sequence = null;
    while (!signal.aborted) {
      try {
        const limited = AbortSignal.any([signal, AbortSignal.timeout(LOST_MILLISECONDS)]);
        /** @type {State} */
        const state = await this.#exchange("state", { sequence }, { signal: limited });
        sequence = state.sequence;
      } catch (error) {
        if (signal.aborted) return;
        this.isOnline = error instanceof Refusal;
        this.onFailure(error);
        sequence = null;
        await sleep(RETRY_MILLISECONDS);
      }
    }
  }

  /** Fetches the state as it is now. */
  catchUp() {
    return this.#exchange("state", {}, { signal: AbortSignal.timeout(LOST_MILLISECONDS) });
  }

  /**
   * Saves an edit. Sending the same `id` again does no harm.
   * @param {number} id
   * @param {number} seen Shapes that changed after this revision are not cut.
   * @param {Action} action
   */
  save(id, seen, action) {
    const signal = AbortSignal.timeout(LOST_MILLISECONDS);
    return this.#exchange("edit", {}, { method: "POST", body: { id, seen, action }, signal });
  }

  /**
   * Makes a request that is answered with the state.
   * @param {string} name
   * @param {Record<string, unknown>} query
   * @param {{method?: string, body?: unknown, signal: AbortSignal}} options
   */
  async #exchange(name, query, options) {
    const known = { image: this.image, revision: this.#revision };
    /** @type {State} */
    const state = await (await request(name, { query: { ...query, ...known }, ...options })).json();
    this.isOnline = true;
    // Answers can overtake each other, or be about an image that is no longer in view.
    const isOlder =
      state.revision === this.#revision
        ? state.sequence < (this.state?.sequence ?? 0)
        : state.revision < this.#revision;
    if (!isOlder && known.image === this.image && known.revision <= this.#revision) {
      [this.state, this.#revision, this.seen] = [state, state.revision, state.revision];
      this.onState(state);
    }
    return state;
  }
}
