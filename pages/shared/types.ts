// Names for the types that are generated from the OpenAPI document.
import type { components, paths } from "./api";

export type Schema<Name extends keyof components["schemas"]> = components["schemas"][Name];

type Json<Message> = Message extends { content: { "application/json": infer Body } } ? Body : never;
type Operation<Method extends string, Path extends string> = `/api/v1${Path}` extends keyof paths
  ? paths[`/api/v1${Path}`] extends Record<Method, infer Found>
    ? Found
    : never
  : never;

/** The paths under `/api/v1` that have this method. */
export type Route<Method extends string> = {
  [Full in keyof paths]: Full extends `/api/v1${infer Path}`
    ? paths[Full] extends Record<Method, object>
      ? Path
      : never
    : never;
}[keyof paths];
export type Answer<Method extends string, Path extends string> =
  Operation<Method, Path> extends { responses: { 200: infer Done } | { 201: infer Done } } ? Json<Done> : never;
export type Body<Method extends string, Path extends string> =
  Operation<Method, Path> extends { requestBody: infer Sent } ? Json<Sent> : undefined;
export type Query<Path extends string> =
  Operation<"get", Path> extends { parameters: { query?: infer Given } } ? Partial<NonNullable<Given>> : never;
