// A list beside one of its conversations: `#/LIST`, `#/LIST/ID` and `#/LIST/ID/replay?at=SEQ`.
/** @import { View } from "../core/types" */
/** @import { List } from "./lists.js" */
import { fill, h } from "../core/dom.js";
import { empty } from "../core/parts.js";
import { openConversation } from "./conversation.js";
import { ListPane } from "./list-pane.js";

/** @param {List} list @returns {View} */
export function openInbox(list) {
  const pane = new ListPane(list);
  const hint = h("span", {}, "Use ", h("kbd", {}, "J"), " and ", h("kbd", {}, "K"), " to move through the list.");
  const nothing = h("div", "conversation", empty("tray", "Choose a conversation", hint));
  const element = h("div", "inbox", pane.element, nothing);
  /** @type {{ id: string, view: View } | undefined} */
  let open;
  return {
    element,
    show(place) {
      const [id, mode] = place.rest;
      if (open?.id !== id) {
        open?.view.leave?.();
        open = id ? { id, view: openConversation(id, `#/${list.path}`) } : undefined;
        element.lastElementChild?.replaceWith(open?.view.element ?? nothing);
      }
      element.dataset.mode = id ? (mode === "replay" ? mode : "thread") : "list";
      pane.select(id);
      open?.view.show(place);
    },
    changed(id) {
      pane.refresh();
      if (!id || id === open?.id) open?.view.changed?.(id);
    },
    keys: () => ({ ...pane.keys(), ...open?.view.keys?.() }),
    leave() {
      pane.stop();
      open?.view.leave?.();
      fill(element);
    },
  };
}
