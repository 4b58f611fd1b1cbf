import { newId } from "../shared/ids";
import { Store } from "../shared/store";
import { backOff, refusesFiles, statusOf } from "./api";
import { Shelf } from "./shelf";
import type { Message, Outgoing } from "./types";

/** After this many, the visitor is told that the message is late. */
const QUIET_TRIES = 2;
/** The refusals that another try may get past. */
const PASSING = [401, 408, 429];

const isDue = ({ state }: Outgoing) => state === "sending" || state === "late";

/** Sends messages in order, until they arrive. Each keeps its id through every try, so the engine counts it once. */
export class Outbox {
  messages: Outgoing[];
  /** Only this subject's messages are shown and sent. */
  subject?: string;
  readonly shelf: Shelf;
  #store: Store<{ messages: Outgoing[] }>;
  #busy = false;
  #wake = () => {};

  /** `deliver` gives false if the message's subject has left. */
  constructor(
    name: string,
    private deliver: (message: Outgoing) => Promise<boolean>,
    private changed: (messages: Outgoing[]) => void,
  ) {
    this.#store = new Store("sessionStorage", name);
    this.shelf = new Shelf(name);
    this.messages = (this.#store.get().messages ?? []).map((message) => ({
      ...message,
      state: "sending",
      fresh: false,
    }));
  }

  get shown(): Outgoing[] {
    return this.messages.filter(({ subject }) => subject === this.subject);
  }

  add(message: Message): void {
    const [id, { file }] = [newId(), message];
    const [subject, fresh] = [this.subject, !this.#busy];
    this.messages.push({ ...message, id, fileName: file?.name, subject, state: "sending", fresh });
    if (file) this.shelf.put(id, file);
    this.retry();
  }

  /** Tries now, without waiting out a pause. */
  retry(): void {
    this.#wake();
    this.#flush();
  }

  remove(unwanted: (message: Outgoing) => boolean): void {
    for (const message of this.messages.filter(unwanted)) {
      if (message.fileName) this.shelf.remove(message.id);
      this.messages.splice(this.messages.indexOf(message), 1);
    }
    this.#report();
  }

  async #flush() {
    this.#report();
    if (this.#busy) return;
    this.#busy = true;
    for (let message = this.shown.find(isDue); message; message = this.shown.find(isDue)) {
      await this.#send(message);
      if (message.fileName && !isDue(message)) this.shelf.remove(message.id);
      this.#report();
    }
    this.#busy = false;
  }

  async #send(message: Outgoing) {
    if (message.fileName) message.file ??= await this.shelf.take(message.id);
    if (message.fileName && !message.file) message.state = "refused";
    for (let tries = 1; isDue(message) && this.shown.includes(message); tries++) {
      try {
        if (await this.deliver(message)) message.state = "accepted";
      } catch (error) {
        const status = statusOf(error);
        if (refusesFiles(error) || (status >= 400 && status < 500 && !PASSING.includes(status))) {
          console.error("Prusik:", error);
          message.state = "refused";
          return;
        }
        if (tries >= QUIET_TRIES) message.state = "late";
        this.#report();
        await Promise.race([backOff(error, tries), new Promise<void>((wake) => (this.#wake = wake))]);
      }
    }
  }

  #report() {
    const unsent = this.messages.filter((message) => isDue(message) && message.subject !== undefined);
    if (unsent.length > 0) this.#store.set({ messages: unsent.map((message) => ({ ...message, file: undefined })) });
    else this.#store.clear();
    this.changed(this.shown);
  }
}
