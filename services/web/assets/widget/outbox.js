/** @import { Store } from "./store.js" */
/** @import { Draft, Outgoing } from "./types.js" */
import { backOff, statusOf } from "./api.js";

const SEND_TRIES_MAX = 3;

/** Sends messages in order. Each keeps its id through every try, so the engine counts it once. */
export class Outbox {
  /** @type {Outgoing[]} */
  messages;
  #busy = false;
  #store;
  #deliver;
  #changed;

  /**
   * @param {Store<{ messages: Outgoing[] }>} store
   * @param {(message: Outgoing) => Promise<void>} deliver
   * @param {(messages: Outgoing[]) => void} changed
   */
  constructor(store, deliver, changed) {
    this.#store = store;
    this.#deliver = deliver;
    this.#changed = changed;
    this.messages = (store.get().messages ?? []).map((message) => ({ ...message, state: "failed", tried: true }));
  }

  /** @param {Draft} draft */
  add(draft) {
    const id = crypto.getRandomValues(new BigUint64Array(2)).join("-");
    this.messages.push({ ...draft, id, state: "sending" });
    this.#flush();
  }

  /** @param {string} [id] With none, every message that failed. */
  retry(id) {
    for (const message of this.messages) {
      if (message.state === "failed" && (id ?? message.id) === message.id) message.state = "sending";
    }
    this.#flush();
  }

  /** @param {(message: Outgoing) => boolean} unwanted */
  remove(unwanted) {
    this.messages = this.messages.filter((message) => !unwanted(message));
    this.#report();
  }

  async #flush() {
    this.#report();
    if (this.#busy) return;
    this.#busy = true;
    const next = () => this.messages.find(({ state }) => state === "sending");
    for (let message = next(); message; message = next()) {
      message.state = await this.#send(message);
      // Later messages would overtake one that failed, so they wait with it.
      for (const later of this.messages) {
        if (message.state === "failed" && later.state === "sending") later.state = "failed";
      }
      this.#report();
    }
    this.#busy = false;
  }

  /**
   * @param {Outgoing} message
   * @returns {Promise<Outgoing["state"]>}
   */
  async #send(message) {
    for (let tries = 1; this.messages.includes(message); tries++) {
      try {
        await this.#deliver(message);
        break;
      } catch (error) {
        const status = statusOf(error);
        if (status >= 400 && status < 500 && status !== 408 && status !== 429) {
          console.error("Prusik:", error);
          return "refused";
        }
        if (tries === SEND_TRIES_MAX) return "failed";
        await backOff(error, tries);
      }
    }
    return "accepted";
  }

  #report() {
    const unsent = this.messages.filter(({ state, file }) => !file && (state === "sending" || state === "failed"));
    if (unsent.length > 0) this.#store.set({ messages: unsent });
    else this.#store.clear();
    this.#changed(this.messages);
  }
}
