// How many of the visitor's messages this browser has shown, for each conversation that you hold.
import { signal } from "@preact/signals";
import type { Snapshot } from "../core/format";
import { kept, session } from "../core/session";

const REMEMBERED_MAX = 500;

/** Changes when the record does, here or in another tab. */
const revision = signal(0);
addEventListener("storage", () => revision.value++);

const store = () => kept<Record<string, number>>("seen");
const isMine = (state: Snapshot) => state.owner === session.name && !state.closed;

function seen(state: Snapshot): number | undefined {
  void revision.value;
  return store().get()[state.id];
}

export const wasSeen = (state: Snapshot): boolean => seen(state) !== undefined;
export const isUnread = (state: Snapshot): boolean => isMine(state) && (seen(state) ?? -1) < state.visitor_messages;

export function markSeen(state: Snapshot): void {
  const messages = isMine(state) ? state.visitor_messages : undefined;
  const all = store().get();
  if (all[state.id] === messages) return;
  const oldest = Object.keys(all).slice(0, -REMEMBERED_MAX);
  store().set({ ...Object.fromEntries(oldest.map((id) => [id, undefined])), [state.id]: messages });
  revision.value++;
}
