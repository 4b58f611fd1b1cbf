/** @import { Proof } from "./types.js" */
const REQUEST_TIMEOUT_MS = 20_000;
const UPLOAD_TIMEOUT_MS = 630_000;
/** Three of the server's heartbeats. */
const SILENCE_MS_MAX = 45_000;

/** The server answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {Response} response
   * @param {{ error?: string, code?: string } | null} body
   */
  constructor(response, body) {
    super(body?.error ?? `The server answered ${response.status}.`);
    this.code = body?.code;
    this.status = response.status;
    this.waitMs = 1000 * (Number(response.headers.get("retry-after")) || 0);
  }
}

/** @type {(error: unknown) => number} The HTTP status, or 0 when there was no answer. */
export const statusOf = (error) => (error instanceof Refusal ? error.status : 0);

/** @type {(error: unknown) => string | undefined} */
export const codeOf = (error) => (error instanceof Refusal ? error.code : undefined);

/** @type {(error: unknown) => boolean} Whether files are not taken for now, though text is. */
export const refusesFiles = (error) => codeOf(error) === "upload_quota" || codeOf(error) === "no_room";

/** @type {(error: unknown, failures: number) => Promise<void>} */
export function backOff(error, failures) {
  const ownMs = Math.min(500 * 2 ** failures, 10_000) * (0.5 + Math.random() / 2);
  return new Promise((resolve) => setTimeout(resolve, Math.max(ownMs, error instanceof Refusal ? error.waitMs : 0)));
}

export class Api {
  #base;

  /** @param {string} script The widget's URL. The API lies beside it, also under a proxy's prefix. */
  constructor(script) {
    this.#base = new URL("api/v1/chat/", script);
  }

  /**
   * @param {string} method
   * @param {string} path
   * @param {Proof} [proof]
   * @param {object} [body]
   */
  call(method, path, proof, body) {
    return this.#fetch(path, proof, {
      method,
      headers: body ? { "content-type": "application/json" } : {},
      body: body && JSON.stringify(body),
      // A sign-out is often followed at once by another page.
      keepalive: method === "DELETE",
      signal: AbortSignal.timeout(path === "uploads" || path === "downloads" ? UPLOAD_TIMEOUT_MS : REQUEST_TIMEOUT_MS),
    });
  }

  /**
   * Reads events until the stream ends or falls silent. EventSource cannot send the key in a header.
   * @param {Proof} proof
   * @param {string} lastId
   * @param {AbortSignal} signal
   * @param {(fields: Record<string, string>) => void} receive Gets no `event` for a heartbeat.
   */
  async follow(proof, lastId, signal, receive) {
    signal.throwIfAborted();
    const connection = new AbortController();
    const hangUp = () => connection.abort();
    signal.addEventListener("abort", hangUp, { signal: connection.signal });
    let silence = setTimeout(hangUp, SILENCE_MS_MAX);
    try {
      /** @type {Record<string, string>} */
      const headers = lastId ? { "last-event-id": lastId } : {};
      const { body } = await this.#fetch("events", proof, { headers, signal: connection.signal });
      const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      for (let chunk = await reader?.read(); chunk?.value && !signal.aborted; chunk = await reader?.read()) {
        clearTimeout(silence);
        silence = setTimeout(hangUp, SILENCE_MS_MAX);
        const events = (unfinished + chunk.value).split("\n\n");
        unfinished = events.pop() ?? "";
        for (const event of events) {
          receive(Object.fromEntries(event.split("\n").map((line) => line.split(/: ?(.*)/s, 2))));
        }
      }
    } finally {
      clearTimeout(silence);
      hangUp();
    }
  }

  /**
   * @param {string} path
   * @param {Proof | undefined} proof
   * @param {RequestInit} request
   */
  async #fetch(path, proof, request) {
    const headers = new Headers(request.headers);
    if (proof?.key) headers.set("authorization", `Bearer ${proof.key}`);
    if (proof?.token) headers.set("prusik-token", proof.token);
    const response = await fetch(new URL(path, this.#base), { ...request, headers, credentials: "omit" });
    if (response.ok) return response;
    // A proxy's own error page is not JSON.
    throw new Refusal(response, await response.json().catch(() => null));
  }
}
