import type { EventSourceMessage } from "eventsource-parser";
import { base64, shrunk } from "../shared/files";
import type { Answer } from "../shared/types";
import { type Api, backOff, pause, refusesFiles, statusOf } from "./api";
import { Drafts } from "./drafts";
import { Identity } from "./identity";
import { Outbox } from "./outbox";
import type { Item, Listener, Message, Outgoing, Presence, Transcript } from "./types";

/** For this long after the visitor last wrote, a closed widget still listens for replies. */
const LISTEN_MS = 24 * 60 * 60 * 1000;
/** A hidden tab looks for replies this often at first, and then ever more seldom. */
const GLIMPSE_MS_MIN = 2_000;
const GLIMPSE_MS_MAX = 30_000;

const draftOf = ({ text, file }: Message) => ({ text, files: file ? [file] : [] });

/** One visitor's conversation with the server. Nothing is stored until they write. */
export class Session {
  readonly identity: Identity;
  readonly outbox: Outbox;
  readonly drafts: Drafts;
  /** The last event's id, after which a new stream goes on. */
  #lastId = "";
  /** The key whose conversation is on the screen. */
  #key?: string;
  #following?: AbortController;
  #siteChecked = false;
  #watched = false;
  /** False while history arrives. */
  #live = false;
  #api;
  #listener;

  /** `name` prefixes what is stored. */
  constructor(api: Api, name: string, listener: Listener) {
    this.#api = api;
    this.#listener = listener;
    this.identity = new Identity(api, name, {
      checked: (sure) => this.#passOn(sure),
      signedOut: () => {
        this.drafts.aside = this.outbox.subject = undefined;
        this.drafts.take();
        this.drafts.keepFor(undefined);
        this.outbox.shelf.clear();
        this.#forget();
      },
    });
    this.drafts = new Drafts(`${name}:draft`);
    this.outbox = new Outbox(`${name}:outbox`, (message) => this.#deliver(message), listener.outbox);
    document.addEventListener("visibilitychange", () => {
      this.#hangUp();
      this.#sync();
    });
    addEventListener("storage", () => this.#sync());
    addEventListener("online", () => {
      this.#hangUp();
      this.#sync();
      this.outbox.retry();
    });
  }

  /** What the last page left unsent is shown only to the person who wrote it. */
  resume(): void {
    if (this.outbox.messages.length > 0 || this.drafts.aside) this.identity.check();
  }

  /** Says whether the chat is open. */
  watch(watched: boolean): void {
    this.#watched = watched;
    this.#sync();
    if (!watched || this.#siteChecked) return;
    this.#siteChecked = true;
    this.#api.call("GET", "site").catch((error) => {
      this.#siteChecked = statusOf(error) === 403;
      if (!this.#siteChecked) return;
      console.error("Prusik:", error);
      this.#listener.connection("forbidden");
    });
  }

  async startOver() {
    const key = this.#key;
    await this.identity.check();
    if (key !== this.#key) return;
    if (key) await this.#call("POST", "new");
    this.#forget();
  }

  async listFiles(): Promise<string[]> {
    if (!this.#key) return [];
    const { files }: Answer<"get", "/chat/files"> = await (await this.#call("GET", "files")).json();
    return files.map(({ path }) => path);
  }

  async readFile(wanted: { path: string } | { id: string }): Promise<Blob> {
    // The token may have run out since the list was drawn, or somebody else may be here.
    await this.identity.check();
    return (await this.#call("POST", "downloads", wanted)).blob();
  }

  async #call(method: string, path: string, body?: object): Promise<Response> {
    const { proof } = this.identity;
    try {
      return await this.#api.call(method, path, proof, body);
    } catch (error) {
      await this.identity.heed(error, proof);
      throw error;
    }
  }

  /** What a subject wrote is for them alone. What nobody wrote goes on with the conversation. */
  #passOn(sure: boolean) {
    const [{ outbox, drafts }, before, { subject, saved }] = [this, this.outbox.subject, this.identity];
    if (before && before !== subject) {
      // A token that was refused from the start never made the draft its subject's.
      const neverTheirs = !sure && this.identity.refused && !this.#lastId;
      if (!neverTheirs) drafts.aside = { subject: before, draft: drafts.take() };
    } else if (before !== subject) {
      // A guest's conversation does not go on, so it is for the visitor to send their words again.
      const apart = before === "" && saved.get().subject;
      for (const message of outbox.shown) {
        if (!apart || message.fresh) message.subject = subject;
        else if (message.state !== "accepted" && !message.choice) drafts.put(draftOf(message));
      }
      if (apart) outbox.remove((message) => message.subject === before);
    }
    if (drafts.aside && drafts.aside.subject === subject) drafts.put(drafts.aside.draft);
    if (sure || drafts.aside?.subject === subject) drafts.aside = undefined;
    drafts.keepFor(subject);
    outbox.subject = subject;
    if (sure) outbox.remove((message) => message.subject !== subject);
    this.#sync();
    if (before !== subject) outbox.retry();
  }

  #sync() {
    const { key } = this.identity.saved.get();
    if (key !== this.#key) {
      this.#hangUp();
      if (this.#key) this.#clear();
      this.#key = key;
    }
    if (!(this.#watched && !document.hidden) && !this.#awaitsReplies) {
      this.#hangUp();
    } else if (!this.#following) {
      this.#following = new AbortController();
      if (document.hidden) this.#glimpse(this.#following.signal);
      else this.#follow(this.#following.signal);
    }
  }

  get #awaitsReplies() {
    return Date.now() - this.identity.activeAt < LISTEN_MS;
  }

  /** A hidden tab holds no stream, because a browser allows only six connections to a server. */
  async #glimpse(signal: AbortSignal) {
    for (let waitMs = GLIMPSE_MS_MIN; this.#awaitsReplies; waitMs = Math.min(waitMs * 1.3, GLIMPSE_MS_MAX)) {
      await pause(waitMs);
      if (signal.aborted) return;
      try {
        await (this.identity.subject === undefined ? this.identity.check() : this.identity.renew());
        if (signal.aborted || !this.#key) continue;
        const { earlier, items }: Transcript = await (await this.#call("GET", "messages")).json();
        if (!signal.aborted) this.#listener.glimpsed([...earlier.flatMap((past) => past.items), ...items]);
      } catch {
        // The next look may do better.
      }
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
    this.#listener.reset([]);
    this.#listener.connection("connected");
  }

  #forget() {
    this.#hangUp();
    this.outbox.remove(() => true);
    this.#clear();
    this.#sync();
  }

  async #follow(signal: AbortSignal) {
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
      const receive = (message?: EventSourceMessage) => {
        this.#receive(message);
        // The first presence marks the end of what was missed.
        if (message?.event !== "presence" || connected) return;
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

  #receive({ event, data, id }: EventSourceMessage = { data: "" }) {
    if (event === "reset") {
      if (this.#lastId) this.identity.presentAgain();
      this.#listener.reset(JSON.parse(data).earlier);
    } else if (event === "item") {
      const item: Item = JSON.parse(data);
      this.#listener.item(item, this.#live);
      if (item.type === "visitor" && this.outbox.messages.some((message) => message.id === item.id)) {
        // What follows a message from this page is news, even if the reply was quicker than the stream.
        this.#live = true;
        this.outbox.remove((message) => message.id === item.id);
      }
    } else if (event === "presence") {
      const presence: Presence = JSON.parse(data);
      if (presence.closed) this.identity.presentAgain();
      this.#listener.presence(presence);
    } else {
      // A renewal that fails is made again before the next message.
      this.identity.renew().catch(() => {});
    }
    this.#lastId = id ?? this.#lastId;
  }

  async #deliver(message: Outgoing): Promise<boolean> {
    const [{ identity, outbox }, { id, text, choice, file, fresh }] = [this, message];
    const { epoch } = identity;
    try {
      const small = file && (await shrunk(file));
      const upload = small && { id, text, name: small.name, mime: small.type, data: await base64(small) };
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
      if (refusesFiles(error)) this.#listener.fileRefused("quota");
      if (file && statusOf(error) === 413) this.#listener.fileRefused("size");
      if (statusOf(error) !== 401 || outbox.shown.includes(message)) throw error;
    }
    // Words that were only just typed are those of whoever is here now, but go out as another subject only if they say so.
    if (fresh && !choice && epoch === identity.epoch && message.subject !== identity.subject) {
      outbox.remove((other) => other === message);
      if (identity.subject) this.drafts.put(draftOf(message));
      else outbox.add({ text, file });
    }
    return false;
  }
}
