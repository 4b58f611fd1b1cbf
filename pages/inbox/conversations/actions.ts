// What staff do to a conversation.
import { newId } from "../../shared/ids";
import type { Body, Route } from "../../shared/types";
import { post } from "../core/api";
import type { Snapshot } from "../core/format";
import { tellChange } from "../core/live";

const TAB = newId();

/** A button that is pressed again, with nothing new on the screen, means the same act. `id` is the conversation's by default. */
export function act<Path extends Route<"post">>(state: Snapshot, path: Path, body: Body<"post", Path>, id = state.id) {
  const key = `${TAB} ${state.seq} ${path} ${id} ${encodeURIComponent(JSON.stringify(body ?? "")).slice(0, 300)}`;
  return post(path, body, { id, key }).finally(() => tellChange(state.id));
}
