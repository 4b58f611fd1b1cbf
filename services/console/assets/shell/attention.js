// Counts what needs a person, and says when something new does.
/** @import { Listing, Snapshot } from "../core/types" */
import { get, paced, session } from "../core/api.js";
import { h } from "../core/dom.js";
import { visitorName } from "../core/format.js";
import { toast } from "../core/parts.js";
import { LISTS } from "../inbox/lists.js";

const GAP_MS = 700;
const COUNTED_MAX = 200;

/** @typedef {Record<string, { count: number, more: boolean, urgent: boolean }>} Counts By the list's path. */

/** Gives the function that counts again. @param {(counts: Counts) => void} show */
export function watchAttention(show) {
  /** @type {Set<string> | undefined} */
  let known;
  const recount = async () => {
    const lists = LISTS.filter((list) => list.counted);
    /** @type {Listing[]} */
    const pages = await Promise.all(
      lists.map((list) => get("/conversations", { ...list.filter(), limit: COUNTED_MAX })),
    );
    /** @type {Counts} */
    const counts = {};
    const now = new Set();
    lists.forEach((list, index) => {
      const states = pages[index].conversations.filter(list.keeps);
      counts[list.path] = { count: states.length, more: pages[index].next !== null, urgent: !!list.calls };
      for (const state of states) {
        for (const { id, text } of list.calls?.(state) ?? []) {
          now.add(id);
          if (known && !known.has(id)) announce(id, text, state, `#/${list.path}/${state.id}`);
        }
      }
    });
    known = now;
    show(counts);
  };
  // The banner says when the server cannot be reached, and the next event counts again.
  return paced(GAP_MS, () => recount().catch(() => undefined));
}

/** @param {string} id @param {string} text @param {Snapshot} state @param {string} href */
function announce(id, text, state, href) {
  toast(h("a", { href }, h("bdi", {}, visitorName(state)), ` ${text}`));
  if (document.hasFocus() || !("Notification" in window) || Notification.permission !== "granted") return;
  // It can show on a locked screen, so it names nobody. The tag keeps several tabs from showing it twice.
  try {
    new Notification(`A visitor ${text}`, { body: session.business, tag: id }).onclick = () => {
      window.focus();
      location.hash = href;
    };
  } catch {
    // Android lets only a service worker notify.
  }
}
