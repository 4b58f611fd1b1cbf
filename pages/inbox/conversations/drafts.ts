// What is typed and not sent. Each kind keeps its own text, so a note never turns into a reply.
import { signal } from "@preact/signals";
import { DAY_MS } from "../core/format";
import { kept } from "../core/session";
import type { Kind } from "./outgoing";

export type Draft = Record<Kind, string> & { kind: Kind; at: number };

const KEPT_MS = 14 * DAY_MS;
const BLANK: Draft = { kind: "reply", reply: "", notes: "", at: 0 };

/** Changes when a draft does, here or in another tab. */
const revision = signal(0);
addEventListener("storage", () => revision.value++);

let drafts: ReturnType<typeof kept<Record<string, Draft>>> | undefined;
const store = () => (drafts ??= kept("drafts"));

export function draftOf(id: string): Draft {
  void revision.value;
  return store().get()[id] ?? BLANK;
}

export function changeDraft(id: string, changes: Partial<Draft>): void {
  const old = Object.entries(store().get()).filter(([, draft]) => Date.now() - (draft?.at ?? 0) > KEPT_MS);
  const draft = { ...draftOf(id), ...changes, at: Date.now() };
  const isBlank = draft.kind === "reply" && !draft.reply && !draft.notes;
  store().set({ ...Object.fromEntries(old.map(([id]) => [id, undefined])), [id]: isBlank ? undefined : draft });
  revision.value++;
}

export function addToDraft(id: string, kind: Kind, text: string): void {
  changeDraft(id, { kind, [kind]: [draftOf(id)[kind], text].filter(Boolean).join("\n") });
}
