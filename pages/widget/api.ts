import { createParser, type EventSourceMessage } from "eventsource-parser";
import type { Schema } from "../shared/types";
import type { Proof } from "./types";

const REQUEST_TIMEOUT_MS = 20_000;
const UPLOAD_TIMEOUT_MS = 630_000;
/** Three of the server's heartbeats. */
const SILENCE_MS_MAX = 45_000;

/** The server answered, and said no. */
export class Refusal extends Error {
  code?: string | null;
  status: number;
  waitMs: number;

  constructor(response: Response, body: Schema<"Error"> | null) {
    super(body?.error ?? `The server answered ${response.status}.`);
    this.code = body?.code;
    this.status = response.status;
    this.waitMs = 1000 * (Number(response.headers.get("retry-after")) || 0);
  }
}

/** The HTTP status, or 0 when there was no answer. */
export const statusOf = (error: unknown): number => (error instanceof Refusal ? error.status : 0);

export const codeOf = (error: unknown) => (error instanceof Refusal ? error.code : undefined);

/** Whether files are not taken for now, though text is. */
export const refusesFiles = (error: unknown): boolean =>
  codeOf(error) === "upload_quota" || codeOf(error) === "no_room";

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

export function backOff(error: unknown, failures: number): Promise<void> {
  const ownMs = Math.min(500 * 2 ** failures, 10_000) * (0.5 + Math.random() / 2);
  return pause(Math.max(ownMs, error instanceof Refusal ? error.waitMs : 0));
}

export class Api {
  #base: URL;

  /** The API lies beside the widget's script, also under a proxy's prefix. */
  constructor(script: string) {
    this.#base = new URL("api/v1/chat/", script);
  }

  call(method: string, path: string, proof?: Proof, body?: object): Promise<Response> {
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
   * A heartbeat is received as no event.
   */
  async follow(proof: Proof, lastId: string, signal: AbortSignal, receive: (event?: EventSourceMessage) => void) {
    signal.throwIfAborted();
    const connection = new AbortController();
    const hangUp = () => connection.abort();
    signal.addEventListener("abort", hangUp, { signal: connection.signal });
    let silence = setTimeout(hangUp, SILENCE_MS_MAX);
    try {
      const headers: Record<string, string> = lastId ? { "last-event-id": lastId } : {};
      const { body } = await this.#fetch("events", proof, { headers, signal: connection.signal });
      const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
      const parser = createParser({ onEvent: receive, onComment: () => receive() });
      for (let chunk = await reader?.read(); chunk?.value && !signal.aborted; chunk = await reader?.read()) {
        clearTimeout(silence);
        silence = setTimeout(hangUp, SILENCE_MS_MAX);
        parser.feed(chunk.value);
      }
    } finally {
      clearTimeout(silence);
      hangUp();
    }
  }

  async #fetch(path: string, proof: Proof | undefined, request: RequestInit): Promise<Response> {
    const headers = new Headers(request.headers);
    if (proof?.key) headers.set("authorization", `Bearer ${proof.key}`);
    if (proof?.token) headers.set("prusik-token", proof.token);
    const response = await fetch(new URL(path, this.#base), { ...request, headers, credentials: "omit" });
    if (response.ok) return response;
    // A proxy's own error page is not JSON.
    throw new Refusal(response, await response.json().catch(() => null));
  }
}
