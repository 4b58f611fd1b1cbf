// What the widget does to the page around it.
import { effect } from "@preact/signals";
import type { Chat } from "./chat";

/** Keeps `host` in the body, which Turbo and its like replace between pages. */
export function stayInBody(host: HTMLElement, returned: () => void): void {
  const watcher = new MutationObserver(() => {
    if (host.isConnected || !document.body) return;
    // A cached page holds an empty copy.
    for (const copy of document.querySelectorAll(host.localName)) copy.remove();
    attach();
    returned();
  });
  const attach = () => {
    document.body.append(host);
    watcher.disconnect();
    for (const parent of [document.documentElement, document.body]) watcher.observe(parent, { childList: true });
  };
  attach();
}

/** A hidden tab shows in its title that a reply came. */
export function countInTitle(chat: Chat): void {
  let mark = "";
  const show = () => {
    const unread = chat.unread.value;
    const next = unread > 0 && document.hidden ? `(${unread}) ` : "";
    if (next === mark) return;
    document.title = next + document.title.slice(document.title.startsWith(mark) ? mark.length : 0);
    mark = next;
  };
  effect(show);
  document.addEventListener("visibilitychange", show);
}
