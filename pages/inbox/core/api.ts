import type { Answer, Body, Query, Route, Schema } from "../../shared/types";
import { session } from "./session";

export const API = "/api/v1";
/** A request that hangs must end, so that it can be made again. */
const READ_MS_MAX = 90_000;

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
};

/** Empty values are left out. */
export function query(values: object): string {
  const given = Object.entries(values).filter(([, value]) => value !== "" && value !== false && value != null);
  return given.length ? `?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : "";
}

export const conversationUrl = (id: string, rest: string): string =>
  `${API}/conversations/${encodeURIComponent(id)}/${rest}`;

export async function request(method: string, path: string, body?: unknown, { id, signal, key }: Options = {}) {
  const headers = new Headers({ "content-type": "application/json", "prusik-csrf": session.csrf ?? "" });
  if (key) headers.set("idempotency-key", key);
  const url = API + path.replace(/\{\w+\}/, () => encodeURIComponent(id ?? ""));
  const response = await fetch(url, { method, headers, body: JSON.stringify(body), signal }).catch((error) => {
    throw error.name === "AbortError" ? error : new Refusal(0, "");
  });
  if (response.ok) return response;
  // The address stays, so signing in again leads back here.
  if (response.status === 401 && session.name) location.reload();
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
export const remove = (path: Route<"delete">, id?: string) => request("DELETE", path, undefined, { id });
