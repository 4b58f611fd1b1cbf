const REQUEST_TIMEOUT_MS = 20_000;
const UPLOAD_TIMEOUT_MS = 150_000;
/** Three of the server's heartbeats. */
const SILENCE_MS_MAX = 45_000;

/** The server answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {Response} response
   * @param {string} message
   */
  constructor(response, message) {
    super(message);
    this.status = response.status;
    this.waitMs = 1000 * (Number(response.headers.get("retry-after")) || 0);
  }
}

/** @type {(error: unknown) => number} The HTTP status, or 0 when there was no answer. */
export const statusOf = (error) => (error instanceof Refusal ? error.status : 0);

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
   * @param {string} [key]
   * @param {object} [body]
   */
  call(method, path, key, body) {
    return this.#fetch(path, key, {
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
   * @param {string} key
   * @param {string} lastId
   * @param {AbortSignal} signal
   * @param {(fields: Record<string, string>) => void} receive Gets no `event` for a heartbeat.
   */
  async follow(key, lastId, signal, receive) {
    signal.throwIfAborted();
    const connection = new AbortController();
    const hangUp = () => connection.abort();
    signal.addEventListener("abort", hangUp, { signal: connection.signal });
    let silence = setTimeout(hangUp, SILENCE_MS_MAX);
    try {
      /** @type {Record<string, string>} */
      const headers = lastId ? { "last-event-id": lastId } : {};
      const { body } = await this.#fetch("events", key, { headers, signal: connection.signal });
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
   * @param {string | undefined} key
   * @param {RequestInit} request
   */
  async #fetch(path, key, request) {
    const headers = new Headers(request.headers);
    if (key) headers.set("authorization", `Bearer ${key}`);
    const response = await fetch(new URL(path, this.#base), { ...request, headers, credentials: "omit" });
    if (response.ok) return response;
    // A proxy's own error page is not JSON.
    const body = await response.json().catch(() => ({}));
    throw new Refusal(response, body?.error ?? `The server answered ${response.status}.`);
  }
}
