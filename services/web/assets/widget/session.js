/** @import { Api } from "./api.js" */
/** @import { Item, Listener, Outgoing, Presence, Saved } from "./types.js" */
import { backOff, statusOf } from "./api.js";
import { Identity } from "./identity.js";
import { Outbox } from "./outbox.js";
import { Store } from "./store.js";

/** For this long after the visitor last wrote, a closed widget still listens for replies. */
const LISTEN_MS = 24 * 60 * 60 * 1000;

/** One visitor's conversation with the server. Nothing is sent or stored until they write. */
export class Session {
  /** The last event's id, after which a new stream goes on. */
  #lastId = "";
  /** @type {string | undefined} The key whose conversation is on the screen. */
  #key;
  /** @type {AbortController | undefined} */
  #following;
  #watched = false;
  /** False while history arrives. */
  #live = false;
  #api;
  #listener;

  /**
   * @param {Api} api
   * @param {string} name Prefixes what is stored.
   * @param {Listener} listener
   */
  constructor(api, name, listener) {
    this.#api = api;
    this.#listener = listener;
    /** @type {Store<Saved>} */
    this.saved = new Store("localStorage", name);
    this.identity = new Identity(api, this.saved, () => this.#forget());
    const deliver = this.#deliver.bind(this);
    this.outbox = new Outbox(new Store("sessionStorage", `${name}:outbox`), deliver, listener.outbox);
    document.addEventListener("visibilitychange", () => this.#sync());
    addEventListener("storage", () => this.#sync());
    addEventListener("online", () => {
      this.#hangUp();
      this.#sync();
      this.outbox.retry();
    });
  }

  /** @param {boolean} watched Whether the chat is open. */
  watch(watched) {
    this.#watched = watched;
    this.#sync();
  }

  async startOver() {
    if (this.#key) await this.#api.call("POST", "new", this.#key);
    this.#forget();
    this.#sync();
  }

  async listFiles() {
    return this.#key ? (await (await this.#api.call("GET", "files", this.#key)).json()).files : [];
  }

  /** @param {string} path */
  async readFile(path) {
    // The token may have run out since the list was drawn, or somebody else may be here.
    await this.identity.check();
    return (await this.#api.call("POST", "downloads", await this.identity.present(), { path })).blob();
  }

  /** A hidden tab holds no stream, because a browser allows only six connections to a server. */
  #sync() {
    const { key, activeAt = 0 } = this.saved.get();
    if (this.#key && this.#key !== key) {
      // Another tab has signed out.
      this.identity.dropToken();
      this.#forget();
    }
    this.#key = key;
    if (!key || document.hidden || !(this.#watched || Date.now() - activeAt < LISTEN_MS)) {
      this.#hangUp();
    } else if (!this.#following) {
      this.#following = new AbortController();
      this.#follow(key, this.#following.signal);
    }
  }

  #hangUp() {
    this.#following?.abort();
    this.#following = undefined;
  }

  #forget() {
    this.#hangUp();
    this.#key = undefined;
    this.#lastId = "";
    this.identity.presentAgain();
    this.outbox.remove(() => true);
    this.#listener.reset();
    this.#listener.connection("connected");
  }

  /**
   * @param {string} key
   * @param {AbortSignal} signal
   */
  async #follow(key, signal) {
    // Before any history is shown, since somebody else may be at this browser now.
    await this.identity.check();
    for (let failures = 0; !signal.aborted; failures++) {
      this.#live = this.#lastId !== "";
      let connected = false;
      const receive = (/** @type {Record<string, string>} */ fields) => {
        this.#receive(fields);
        // The first presence marks the end of what was missed.
        if (fields.event !== "presence" || connected) return;
        this.#live = connected = true;
        failures = 0;
        this.#listener.connection("connected");
        this.outbox.retry();
      };
      const error = await this.#api.follow(key, this.#lastId, signal, receive).catch((reason) => reason);
      if (signal.aborted) return;
      this.identity.presentAgain();
      // One drop is routine behind a proxy, and not worth a notice.
      if (!connected) this.#listener.connection(statusOf(error) === 403 ? "forbidden" : "reconnecting");
      await backOff(error, failures);
    }
  }

  /** @param {Record<string, string>} fields */
  #receive({ event, data, id }) {
    if (event === "reset") {
      if (this.#lastId) this.identity.presentAgain();
      this.#listener.reset();
    } else if (event === "item") {
      /** @type {Item} */
      const item = JSON.parse(data);
      this.#listener.item(item, this.#live);
      if (item.type === "visitor" && this.outbox.messages.some((message) => message.id === item.id)) {
        // What follows a message from this page is news, even if the reply was quicker than the stream.
        this.#live = true;
        this.outbox.remove((message) => message.id === item.id);
      }
    } else if (event === "presence") {
      /** @type {Presence} */
      const presence = JSON.parse(data);
      if (presence.closed) this.identity.presentAgain();
      this.#listener.presence(presence);
    } else {
      // A renewal that fails is made again before the next message.
      this.identity.renew().catch(() => {});
    }
    this.#lastId = id ?? this.#lastId;
  }

  /** @param {Outgoing} message */
  async #deliver(message) {
    const { id, text, choice, file } = message;
    const samePerson = await this.identity.check();
    // Words that were only just typed belong to whoever is here now, so they open that person's conversation.
    if (!samePerson && !message.tried && !choice) this.outbox.add({ text, file });
    if (!this.outbox.messages.includes(message)) return;
    message.tried = true;
    try {
      const key = await this.identity.present();
      this.saved.set({ activeAt: Date.now() });
      this.#sync();
      if (!file) await this.#api.call("POST", "messages", key, { id, text, choice });
      else
        await this.#api.call("POST", "uploads", key, {
          id,
          text,
          name: file.name,
          mime: file.type,
          data: await base64(file),
        });
    } catch (error) {
      if (statusOf(error) === 403) this.#listener.connection("forbidden");
      throw error;
    }
  }
}

/** @type {(file: File) => Promise<string>} */
function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(String(reader.result).split(",").pop() ?? "");
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });
}
