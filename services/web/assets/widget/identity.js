/** @import { Api } from "./api.js" */
/** @import { Store } from "./store.js" */
/** @import { GetToken, Saved } from "./types.js" */
import { statusOf } from "./api.js";

const RENEW_EARLY_MS = 60_000;
/** Bounds the harm of a wrong clock, and the time until a sign-out elsewhere on the site is noticed. */
const TOKEN_KEPT_MS_MAX = 300_000;
const TOKEN_TIMEOUT_MS = 10_000;

/** The visitor's key, and the site's token for them. */
export class Identity {
  /** @type {GetToken | undefined} */
  #getToken;
  /** @type {string | undefined} */
  #token;
  #renewAt = 0;
  /** The key and token that this page last presented. */
  #presented = "";
  /** Counts sign-ins and sign-outs, so that a token asked for before one is not used after it. */
  #epoch = 0;
  #api;
  #saved;
  #forget;

  /**
   * @param {Api} api
   * @param {Store<Saved>} saved
   * @param {() => void} forget Drops all that belonged to the visitor who has left.
   */
  constructor(api, saved, forget) {
    this.#api = api;
    this.#saved = saved;
    this.#forget = forget;
  }

  /** @param {GetToken} [getToken] */
  use(getToken) {
    this.#getToken = getToken;
    this.dropToken();
  }

  dropToken() {
    this.#token = undefined;
    this.#renewAt = 0;
    this.#epoch++;
  }

  /** Asks the site who is there. If the conversation is somebody else's, signs them out and gives false. */
  async check() {
    const [getToken, epoch] = [this.#getToken ?? window.prusikOptions?.getToken, this.#epoch];
    if (!getToken) return true;
    if (Date.now() >= this.#renewAt) {
      try {
        /** @type {Promise<never>} */
        const late = new Promise((_, reject) => setTimeout(reject, TOKEN_TIMEOUT_MS, new Error("It took too long.")));
        const token = (await Promise.race([getToken(), late])) || undefined;
        if (epoch !== this.#epoch) return true;
        this.#token = token;
      } catch (error) {
        // The site's trouble says nothing about who is there, so the chat carries on as it was.
        console.warn("Prusik: getToken failed.", error);
        return true;
      }
      this.#renewAt = Math.min(claimsOf(this.#token).expiresAt - RENEW_EARLY_MS, Date.now() + TOKEN_KEPT_MS_MAX);
    }
    const { subject } = this.#saved.get();
    if (!subject || subject === claimsOf(this.#token).subject) return true;
    await this.signOut();
    return false;
  }

  /** Gives the key, once the engine has the token that `check` found. */
  async present() {
    const key = this.#saved.get().key ?? (await this.#newKey());
    const token = this.#token;
    if (!token || this.#presented === key + token) return key;
    // Noted first: the engine may take the token even if its answer is lost.
    this.#saved.set({ subject: claimsOf(token).subject });
    try {
      await this.#api.call("PUT", "identity", key, { token });
    } catch (error) {
      if (statusOf(error) !== 422) throw error;
      console.warn("Prusik: the visitor token was refused, so the visitor is anonymous.", error);
    }
    this.#presented = key + token;
    return key;
  }

  /** Keeps a token that this page presented from running out while the visitor waits. */
  async renew() {
    if (!this.#presented) return;
    await this.check();
    if (this.#presented) await this.present();
  }

  /** For when the engine may no longer know the token: a conversation has ended, or the server has restarted. */
  presentAgain() {
    this.#presented = "";
  }

  /** The key goes first, so the conversation is out of reach even if the server is too. */
  async signOut() {
    const { key } = this.#saved.get();
    this.#saved.clear();
    this.#presented = "";
    this.#forget();
    if (key) await this.#api.call("DELETE", "identity", key).catch((error) => console.warn("Prusik:", error));
  }

  async #newKey() {
    /** @type {{ key: string }} */
    const created = await (await this.#api.call("POST", "visitors")).json();
    // Another tab may have been quicker.
    const key = this.#saved.get().key ?? created.key;
    this.#saved.set({ key });
    return key;
  }
}

/**
 * Unverified: they only say when to renew and when to forget. The engine decides who is signed in.
 * @param {string} token
 */
function claimsOf(token = "") {
  try {
    const { sub, exp } = JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
    return { subject: String(sub), expiresAt: 1000 * (Number(exp) || 0) };
  } catch {
    return { subject: undefined, expiresAt: 0 };
  }
}
