/** @import { Store } from "./store.js" */
/** @import { Draft, Outgoing } from "./types.js" */
import { backOff, refusesFiles, statusOf } from "./api.js";

const SEND_TRIES_MAX = 3;
/** The refusals that another try may get past. */
const PASSING = [401, 408, 429];

/** Sends messages in order. Each keeps its id through every try, so the engine counts it once. */
export class Outbox {
  /** @type {Outgoing[]} */
  messages;
  /** @type {string | undefined} Only this subject's messages are shown and sent. */
  subject;
  #busy = false;
  #store;
  #deliver;
  #changed;

  /**
   * @param {Store<{ messages: Outgoing[] }>} store
   * @param {(message: Outgoing) => Promise<boolean>} deliver Gives false if the message's subject has left.
   * @param {(messages: Outgoing[]) => void} changed
   */
  constructor(store, deliver, changed) {
    this.#store = store;
    this.#deliver = deliver;
    this.#changed = changed;
    const stored = (store.get().messages ?? []).filter(({ subject }) => subject !== undefined);
    this.messages = stored.map((message) => ({ ...message, state: "failed", fresh: false }));
  }

  get shown() {
    return this.messages.filter(({ subject }) => subject === this.subject);
  }

  /** @param {Draft} draft */
  add(draft) {
    const id = crypto.getRandomValues(new BigUint64Array(2)).join("-");
    this.messages.push({ ...draft, id, subject: this.subject, state: "sending", fresh: !this.#busy });
    this.#flush();
  }

  /** @param {string} [id] With none, every message that failed. */
  retry(id) {
    for (const message of this.shown) {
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
    const next = () => this.shown.find(({ state }) => state === "sending");
    for (let message = next(); message; message = next()) {
      message.state = await this.#send(message);
      // Later messages would overtake one that failed, so they wait with it.
      for (const later of this.messages.includes(message) && message.state === "failed" ? this.messages : []) {
        if (later.subject === message.subject && later.state === "sending") later.state = "failed";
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
    for (let tries = 1; this.shown.includes(message); tries++) {
      try {
        return (await this.#deliver(message)) ? "accepted" : "failed";
      } catch (error) {
        const status = statusOf(error);
        if (refusesFiles(error) || (status >= 400 && status < 500 && !PASSING.includes(status))) {
          console.error("Prusik:", error);
          return "refused";
        }
        if (tries === SEND_TRIES_MAX) return "failed";
        await backOff(error, tries);
      }
    }
    return "failed";
  }

  #report() {
    const unsent = this.messages.filter(({ state, file }) => !file && (state === "sending" || state === "failed"));
    if (unsent.length > 0) this.#store.set({ messages: unsent });
    else this.#store.clear();
    this.#changed(this.shown);
  }
}
