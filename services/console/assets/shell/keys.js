/** @import { Keys } from "../core/types" */
import { h } from "../core/dom.js";
import { dialog, facts } from "../core/parts.js";

/** Whatever changes a conversation takes Alt, so that typing into the wrong place does no harm. */
const SHORTCUTS = [
  ["Go to a page of the menu", "1", "2", "…"],
  ["Next and previous conversation", "J", "K"],
  ["Search", "/"],
  ["Write a reply, or a note", "R", "N"],
  ["Send", "Enter"],
  ["Take over", "Alt T"],
  ["Release to the agent", "Alt R"],
  ["Switch between thread and replay", "P"],
  ["Previous and next event", "←", "→"],
  ["Previous and next safeguard", "[", "]"],
  ["Leave a text box", "Esc"],
];

export function showShortcuts() {
  const list = facts(
    SHORTCUTS.map(([what, ...keys]) => [what, h("span", {}, ...keys.map((key) => h("kbd", {}, key)))]),
  );
  list.classList.add("shortcuts");
  return dialog("Keyboard shortcuts", list);
}

/** @param {() => Keys} current */
export function listenToKeys(current) {
  addEventListener("keydown", (event) => {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || document.querySelector("dialog[open]")) return;
    const box =
      event.target instanceof HTMLElement && event.target.closest("input:not([type=range]), textarea, select");
    if (box instanceof HTMLElement && !event.altKey) {
      if (event.key === "Escape" && !event.isComposing) box.blur();
      return;
    }
    // With Alt, a Mac reports another character, so the key's place counts.
    const work = current()[event.altKey ? `Alt+${event.code}` : event.key];
    if (!work) return;
    event.preventDefault();
    work();
  });
}
