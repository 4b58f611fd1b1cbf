// Counts what needs a person, and says when something new does.
import { computed, signal } from "@preact/signals";
import { LISTS, type List } from "../conversations/lists";
import { isUnread } from "../conversations/unread";
import { get } from "../core/api";
import { type Snapshot, visitorName } from "../core/format";
import { type Phrase, t } from "../core/language";
import { onChange, paced } from "../core/live";
import { toast } from "../core/notices";
import { session } from "../core/session";

const GAP_MS = 700;
const COUNTED_MAX = 200;

const counted = signal<{ list: List; states: Snapshot[]; more: boolean }[]>([]);

export const counts = computed(() => {
  const lists: Record<string, { text: string; urgent: boolean } | undefined> = {};
  const calling = new Set<string>();
  for (const { list, states, more } of counted.value) {
    // Your own conversations call only while they are unread.
    const urgent = list.path === "mine" ? states.filter(isUnread) : states;
    const shown = urgent.length || states.length;
    lists[list.path] = { text: shown ? `${shown}${more ? "+" : ""}` : "", urgent: urgent.length > 0 };
    for (const { id } of urgent) calling.add(list.path === "approvals" ? `approval ${id}` : id);
  }
  return { lists, urgent: calling.size };
});

export function watchAttention(): void {
  let known: Set<string> | undefined;
  const read = async (list: List) => {
    const page = await get("/conversations", { query: { ...list.filter(), limit: COUNTED_MAX } });
    return { list, states: page.conversations.filter(list.keeps), more: Boolean(page.next) };
  };
  const recount = async () => {
    counted.value = await Promise.all(LISTS.filter((list) => list.calls).map(read));
    const now = new Set<string>();
    for (const { list, states } of counted.value) {
      for (const state of states) {
        for (const { id, text } of list.calls?.(state) ?? []) {
          now.add(id);
          if (known && !known.has(id)) announce(id, text, state, `#/${list.path}/${state.id}`);
        }
      }
    }
    known = now;
  };
  // The banner says when the server cannot be reached, and the next event counts again.
  const refresh = paced(GAP_MS, () => recount().catch(() => undefined));
  onChange(refresh);
  refresh();
}

function announce(id: string, text: Phrase, state: Snapshot, href: string): void {
  toast(
    <a href={href}>
      <bdi>{visitorName(state)}</bdi> {t(text)}
    </a>,
  );
  if (document.hasFocus() || !("Notification" in window) || Notification.permission !== "granted") return;
  // It can show on a locked screen, so it names nobody. The tag keeps several tabs from showing it twice.
  try {
    new Notification(`${t("A visitor")} ${t(text)}`, { body: session.business, tag: id }).onclick = () => {
      window.focus();
      location.hash = href;
    };
  } catch {
    // Android lets only a service worker notify.
  }
}
