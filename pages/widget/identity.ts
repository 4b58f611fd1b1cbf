import { Store } from "../shared/store";
import { type Api, codeOf, statusOf } from "./api";
import type { GetToken, Proof, Saved } from "./types";

const RENEW_EARLY_MS = 60_000;
/** Bounds the harm of a wrong clock, and how long a token is trusted while the site cannot confirm it. */
const TOKEN_KEPT_MS_MAX = 300_000;
const TOKEN_TIMEOUT_MS = 10_000;
/** Stands for a subject that only the engine knows. No token may have a blank one. */
const SOMEBODY = " ";

/** Who is at the browser: their key, and the site's token for them. */
export class Identity {
  /** Whom this page acts for, or "" for nobody. Unset until the site has been asked. */
  subject?: string;
  /** Counts sign-ins and sign-outs, so that nothing begun before one is used after it. */
  epoch = 0;
  #getToken?: GetToken;
  #checking?: Promise<void>;
  #token = "";
  #refused = "";
  #renewAt = 0;
  /** The key and token that this page last presented. */
  #presented = "";
  #main: Store<Saved>;
  /** For whoever chats while the main conversation waits for its subject. */
  #guest: Store<Saved>;
  /** Written only so that other tabs hear of a sign-out. */
  #signal: Store<{ at: number }>;
  #api;
  #listener;

  /** `name` prefixes what is stored. When `checked` is `sure`, nobody else is coming back. */
  constructor(api: Api, name: string, listener: { checked(sure: boolean): void; signedOut(): void }) {
    this.#api = api;
    this.#listener = listener;
    this.#main = new Store("localStorage", name);
    this.#guest = new Store("localStorage", `${name}:guest`);
    this.#signal = new Store("localStorage", `${name}:sign-out`);
    addEventListener("storage", ({ key, newValue }) => key === this.#signal.name && newValue && this.#signedOut());
  }

  /** Whether the main conversation is that of a subject whom this page has not proved. */
  get waiting() {
    const { subject } = this.#main.get();
    return Boolean(subject) && subject !== this.subject;
  }

  /** Whether the engine has refused the site's latest token. */
  get refused() {
    return this.#token !== "" && this.#token === this.#refused;
  }

  get saved() {
    return this.waiting ? this.#guest : this.#main;
  }

  /** When anyone last wrote. */
  get activeAt() {
    return Math.max(this.#main.get().activeAt ?? 0, this.#guest.get().activeAt ?? 0);
  }

  get proof(): Proof {
    const { key, subject } = this.saved.get();
    return { key, token: subject && this.#token };
  }

  use(getToken?: GetToken): void {
    this.#getToken = getToken;
    this.#token = this.#refused = "";
    this.#renewAt = 0;
    this.#checking = undefined;
    this.epoch++;
  }

  /** Asks the site who is there, and ends the conversation if it is somebody else's. */
  check() {
    this.#checking ??= this.#ask();
    return this.#checking;
  }

  /** Makes sure that there is a key, and that the engine has the token that `check` found. */
  async present() {
    const [epoch, saved, subject, token] = [this.epoch, this.saved, this.subject, this.waiting ? "" : this.#token];
    const key = saved.get().key ?? (await (await this.#api.call("POST", "visitors")).json()).key;
    if (epoch !== this.epoch || subject !== this.subject) return;
    // Another tab may have been quicker.
    if (!saved.get().key) saved.set({ key });
    const proof = { key: saved.get().key };
    if (!token || token === this.#refused || this.#presented === proof.key + token) return;
    try {
      await this.#api.call("PUT", "identity", proof, { token });
      this.#presented = proof.key + token;
      if (saved.get().key === proof.key) saved.set({ subject });
    } catch (error) {
      if (!(await this.heed(error, { token }))) throw error;
    }
  }

  /** Keeps a token from running out while the visitor waits, and notices when its subject has left or is back. */
  async renew() {
    if ((this.#token || this.waiting) && Date.now() >= this.#renewAt) await this.check();
    if (this.#presented) await this.present();
  }

  /** For when the engine may no longer know the token: a conversation has ended, or the server has restarted. */
  presentAgain() {
    this.#presented = "";
  }

  /** Acts on the engine's word that a proof is not good, and gives whether the error was that. */
  async heed(error: unknown, { key, token }: Proof): Promise<boolean> {
    const [code, main] = [statusOf(error) === 422 ? "token_refused" : codeOf(error), this.#main.get()];
    if (code === "token_refused" && token) {
      console.warn("Prusik: the visitor token was refused, so the visitor is anonymous.", error);
      this.#refused = token;
    } else if (code === "token_required") {
      // The answer to a sign-in was lost.
      if (main.key === key && !main.subject) this.#main.set({ subject: this.subject || SOMEBODY });
    } else if (code === "other_subject") {
      if (main.key === key) this.#leave();
    } else {
      return false;
    }
    await this.check();
    return true;
  }

  signOut() {
    this.#signal.set({ at: Date.now() });
    this.#signal.clear();
    this.#guest.clear();
    const leaving = this.#leave();
    this.#signedOut();
    return leaving;
  }

  #signedOut() {
    this.use();
    this.subject = undefined;
    this.#listener.signedOut();
  }

  /** The key goes first, so the conversation is out of reach even if the server is too. */
  async #leave() {
    const [{ key }, guest] = [this.#main.get(), this.#guest.get()];
    this.#main.clear();
    this.#guest.clear();
    if (guest.key) this.#main.set(guest);
    this.#presented = "";
    if (key) await this.#api.call("DELETE", "identity", { key }).catch((error) => console.warn("Prusik:", error));
  }

  async #ask(): Promise<void> {
    const epoch = this.epoch;
    const answer = await tokenFrom(this.#getToken ?? window.prusikOptions?.getToken);
    if (epoch !== this.epoch) return this.check();
    this.#checking = undefined;
    const said = answer === undefined ? undefined : claimsOf(answer).subject;
    // The engine says so if the guess is wrong.
    if (said && this.#main.get().subject === SOMEBODY) this.#main.set({ subject: said });
    const owner = this.#main.get().subject;
    const trusted = Date.now() < this.#renewAt && !this.refused && owner === this.subject;
    if (!trusted || (said ?? owner) !== owner) {
      this.#token = answer ?? "";
      this.#renewAt = Math.min(claimsOf(this.#token).expiresAt - RENEW_EARLY_MS, Date.now() + TOKEN_KEPT_MS_MAX);
    }
    if (owner && (said ?? owner) !== owner) this.#leave();
    // A signed-in conversation waits out the site's trouble, or a bad token, unseen.
    const unproved = Boolean(this.#main.get().subject) && (!this.#token || this.refused);
    this.subject = unproved ? "" : (said ?? this.subject ?? "");
    this.#listener.checked(said !== undefined && !unproved);
  }
}

/** Gives "" when nobody is signed in, and nothing when the site does not say. */
async function tokenFrom(getToken?: GetToken): Promise<string | undefined> {
  if (!getToken) return;
  try {
    const late = new Promise<never>((_, reject) =>
      setTimeout(reject, TOKEN_TIMEOUT_MS, new Error("It took too long.")),
    );
    return (await Promise.race([getToken(), late])) || "";
  } catch (error) {
    console.warn("Prusik: getToken failed.", error);
  }
}

/** Unverified: they only say when to renew and when to forget. The engine decides who is signed in. */
function claimsOf(token: string): { subject: string; expiresAt: number } {
  try {
    const { sub, exp } = JSON.parse(atob(token.split(".")[1].replaceAll("-", "+").replaceAll("_", "/")));
    return { subject: String(sub), expiresAt: 1000 * (Number(exp) || 0) };
  } catch {
    return { subject: "", expiresAt: 0 };
  }
}
