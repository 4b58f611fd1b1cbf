/** @import { Api } from "./api.js" */
/** @import { Draft, Item, Listener, Outgoing, Presence } from "./types.js" */
import { backOff, refusesFiles, statusOf } from "./api.js";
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
  /** @type {{ subject: string, draft: Draft } | undefined} The draft of a subject who may be back. */
  #aside;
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
    this.identity = new Identity(api, name, {
      checked: (sure) => this.#passOn(sure),
      signedOut: () => {
        this.#aside = this.outbox.subject = undefined;
        listener.takeDraft();
        this.#forget();
      },
    });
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
    const key = this.#key;
    await this.identity.check();
    if (key !== this.#key) return;
    if (key) await this.#call("POST", "new");
    this.#forget();
  }

  async listFiles() {
    return this.#key ? (await (await this.#call("GET", "files")).json()).files : [];
  }

  /** @param {string} path */
  async readFile(path) {
    // The token may have run out since the list was drawn, or somebody else may be here.
    await this.identity.check();
    return (await this.#call("POST", "downloads", { path })).blob();
  }

  /** @type {(method: string, path: string, body?: object) => Promise<Response>} */
  async #call(method, path, body) {
    const { proof } = this.identity;
    try {
      return await this.#api.call(method, path, proof, body);
    } catch (error) {
      await this.identity.heed(error, proof);
      throw error;
    }
  }

  /**
   * What a subject wrote is for them alone. What nobody wrote goes on with the conversation.
   * @param {boolean} sure
   */
  #passOn(sure) {
    const [{ outbox }, before, { subject, saved }] = [this, this.outbox.subject, this.identity];
    if (before && before !== subject) {
      // A token that was refused from the start never made the draft its subject's.
      const neverTheirs = !sure && this.identity.refused && !this.#lastId;
      if (!neverTheirs) this.#aside = { subject: before, draft: this.#listener.takeDraft() };
    } else if (before !== subject) {
      // A guest's conversation does not go on, so it is for the visitor to send their words again.
      const apart = before === "" && saved.get().subject;
      for (const message of outbox.shown) {
        if (!apart || message.fresh) message.subject = subject;
        else if (message.state !== "accepted" && !message.choice) this.#listener.putDraft(message);
      }
      if (apart) outbox.remove((message) => message.subject === before);
    }
    if (this.#aside && this.#aside.subject === subject) this.#listener.putDraft(this.#aside.draft);
    if (sure || this.#aside?.subject === subject) this.#aside = undefined;
    outbox.subject = subject;
    if (sure) outbox.remove((message) => message.subject !== subject);
    this.#sync();
    if (before !== subject) outbox.retry();
  }

  /** A hidden tab holds no stream, because a browser allows only six connections to a server. */
  #sync() {
    const { key } = this.identity.saved.get();
    if (key !== this.#key) {
      this.#hangUp();
      if (this.#key) this.#clear();
      this.#key = key;
    }
    if (document.hidden || !(this.#watched || Date.now() - this.identity.activeAt < LISTEN_MS)) {
      this.#hangUp();
    } else if (!this.#following) {
      this.#following = new AbortController();
      this.#follow(this.#following.signal);
    }
  }

  #hangUp() {
    this.#following?.abort();
    this.#following = undefined;
  }

  #clear() {
    this.#lastId = "";
    this.identity.presentAgain();
    this.outbox.remove(({ state }) => state === "accepted");
    this.#listener.reset();
    this.#listener.connection("connected");
  }

  #forget() {
    this.#hangUp();
    this.outbox.remove(() => true);
    this.#clear();
    this.#sync();
  }

  /** @param {AbortSignal} signal */
  async #follow(signal) {
    for (let failures = 0; !signal.aborted; failures++) {
      // Before any history is shown, since somebody else may be at this browser now.
      await this.identity.check();
      const { proof, waiting } = this.identity;
      if (signal.aborted || !(proof.key || waiting)) return;
      if (!proof.key) {
        await backOff(undefined, failures);
        continue;
      }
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
      const error = await this.#api.follow(proof, this.#lastId, signal, receive).catch((reason) => reason);
      if (signal.aborted) return;
      this.identity.presentAgain();
      // One drop is routine behind a proxy, and not worth a notice.
      if (!(await this.identity.heed(error, proof)) && !connected && !signal.aborted)
        this.#listener.connection(statusOf(error) === 403 ? "forbidden" : "reconnecting");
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
    const [{ identity, outbox }, { id, text, choice, file, fresh }] = [this, message];
    const { epoch } = identity;
    try {
      const upload = file && { id, text, name: file.name, mime: file.type, data: await base64(file) };
      await identity.check();
      message.fresh = false;
      if (outbox.shown.includes(message)) await identity.present();
      if (outbox.shown.includes(message)) {
        identity.saved.set({ activeAt: Date.now() });
        this.#sync();
        await this.#call("POST", upload ? "uploads" : "messages", upload ?? { id, text, choice });
        return true;
      }
    } catch (error) {
      if (statusOf(error) === 403) this.#listener.connection("forbidden");
      if (refusesFiles(error)) this.#listener.filesRefused();
      if (statusOf(error) !== 401 || outbox.shown.includes(message)) throw error;
    }
    // Words that were only just typed are those of whoever is here now, but go out as another subject only if they say so.
    if (fresh && !choice && epoch === identity.epoch && message.subject !== identity.subject) {
      outbox.remove((other) => other === message);
      if (identity.subject) this.#listener.putDraft({ text, file });
      else outbox.add({ text, file });
    }
    return false;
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
