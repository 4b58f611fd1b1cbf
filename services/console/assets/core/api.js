/** @import { Session } from "./types" */

export const API = "/api/v1";

/** Who is signed in. It is filled before any page opens. */
export const session = /** @type {Session} */ ({});

export class Refusal extends Error {
  /** @param {number} status 0 when no answer came. @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {Record<string, unknown>} values Those that are empty are left out. */
export function query(values) {
  const given = Object.entries(values).filter(([, value]) => value !== "" && value !== false && value != null);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

/** @param {string} method @param {string} path @param {unknown} [body] @param {AbortSignal} [signal] @param {string} [key] */
export async function request(method, path, body, signal, key) {
  const headers = new Headers({ "content-type": "application/json", "prusik-csrf": session.csrf ?? "" });
  if (key) headers.set("idempotency-key", key);
  const response = await fetch(API + path, { method, headers, body: JSON.stringify(body), signal }).catch((error) => {
    throw signal?.aborted ? error : new Refusal(0, "Prusik cannot be reached. Check your connection, and try again.");
  });
  if (response.ok) return response;
  // The address stays, so signing in again leads back here.
  if (response.status === 401 && session.name) location.reload();
  const refusal = await response.json().catch(() => undefined);
  throw new Refusal(response.status, refusal?.error ?? `The server answered ${response.status}. Try again.`);
}

/** @param {string} path @param {Record<string, unknown>} [values] @param {AbortSignal} [signal] */
export async function get(path, values = {}, signal = undefined) {
  return (await request("GET", path + query(values), undefined, signal)).json();
}

/** @param {string} path @param {unknown} [body] @param {string} [key] What is posted again under it is done once. */
export async function post(path, body, key) {
  return (await request("POST", path, body, undefined, key)).json();
}

/** `randomUUID` would need HTTPS. */
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** @param {string} id */
export const conversationPath = (id) => `/conversations/${encodeURIComponent(id)}`;

/**
 * Runs `work` at once, and then at most once a gap however often it is asked for. The last ask always gets a run.
 * @param {number} gapMs @param {() => Promise<unknown>} work
 */
export function paced(gapMs, work) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    try {
      while (wanted) {
        wanted = false;
        await work();
        await new Promise((resolve) => setTimeout(resolve, gapMs));
      }
    } finally {
      running = false;
    }
  };
}

/** Gives a signal for each new request, and aborts the one before it. */
export function latestOnly() {
  let current = new AbortController();
  return () => {
    current.abort();
    current = new AbortController();
    return current.signal;
  };
}
