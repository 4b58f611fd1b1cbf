import type { Answer, Body, Query, Route, Schema } from "../../shared/types";
import { type Session, session } from "./session";

export const API = "/api/v1";
/** A request that hangs must end, so that it can be made again. */
const READ_MS_MAX = 90_000;
/** Held, across tabs, while a request replaces the session. */
const SESSION_LOCK = "prusik-session";

export class Refusal extends Error {
  /** `status` is 0 when no answer came. */
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

type Options = {
  /** Fills the path's placeholder. */
  id?: string;
  signal?: AbortSignal;
  /** What is sent again under it is done once. */
  key?: string;
  /** Fills its second placeholder. */
  part?: string;
  replacesSession?: boolean;
};

/** Empty values are left out. */
export function query(values: object): string {
  const given = Object.entries(values).filter(([, value]) => value !== "" && value !== false && value != null);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

export const conversationUrl = (id: string, rest: string): string =>
  `${API}/conversations/${encodeURIComponent(id)}/${rest}`;

const unanswered = (error: Error) => {
  throw error.name === "AbortError" ? error : new Refusal(0, "");
};

function send(method: string, path: string, body: unknown, { id, part, signal, key, replacesSession }: Options) {
  const headers = new Headers({ "content-type": "application/json", "prusik-csrf": session.csrf ?? "" });
  if (key) headers.set("idempotency-key", key);
  const parts = [id, part];
  const url = API + path.replace(/\{\w+\}/g, () => encodeURIComponent(parts.shift() ?? ""));
  const ask = () => fetch(url, { method, headers, body: JSON.stringify(body), signal }).catch(unanswered);
  return replacesSession ? navigator.locks.request(SESSION_LOCK, ask) : ask();
}

/** A change of password, in any tab, replaces the session under the requests that are on their way. */
async function isReplaced(csrf: Session["csrf"]): Promise<boolean> {
  const read = () => fetch(`${API}/session`).catch(unanswered);
  const response = await navigator.locks.request(SESSION_LOCK, { mode: "shared" }, read);
  if (response.status >= 500) throw new Refusal(0, "");
  const now: Session | undefined = response.ok ? await response.json() : undefined;
  if (now?.name !== session.name || now.csrf === csrf) return false;
  Object.assign(session, now);
  return true;
}

export async function request(method: string, path: string, body?: unknown, options: Options = {}) {
  const { csrf, name } = session;
  let response = await send(method, path, body, options);
  if ([401, 403].includes(response.status) && name && (await isReplaced(csrf))) {
    response = await send(method, path, body, options);
  }
  if (response.ok) return response;
  // The address stays, so signing in again leads back here.
  if (response.status === 401 && name) location.reload();
  const refusal: Schema<"Error"> | undefined = await response.json().catch(() => undefined);
  // A proxy's own error page means that the engine gave no answer.
  throw new Refusal(!refusal && response.status >= 500 ? 0 : response.status, refusal?.error ?? "");
}

export async function get<Path extends Route<"get">>(path: Path, options: Options & { query?: Query<Path> } = {}) {
  const signal = AbortSignal.any([AbortSignal.timeout(READ_MS_MAX), ...(options.signal ? [options.signal] : [])]);
  const response = await request("GET", path + query(options.query ?? {}), undefined, { ...options, signal });
  return (await response.json()) as Answer<"get", Path>;
}

const sender =
  <Method extends string>(method: Method) =>
  async <Path extends Route<Method>>(path: Path, body: Body<Method, Path>, options?: Options) =>
    (await (await request(method.toUpperCase(), path, body, options)).json()) as Answer<Method, Path>;

export const post = sender("post");
export const put = sender("put");
export const remove = (path: Route<"delete">, id?: string, part?: string) =>
  request("DELETE", path, undefined, { id, part });
