/** @import { EntryOf } from "../core/types" */
import { conversationPath, post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { button, cause, field, once, toast } from "../core/parts.js";

const NOTE_CHARS_MAX = 2000;
/** The fixed lines that a turn can end in. The others are not the agent's doing. */
const TURN_LINES = [
  "fallback",
  "handoff",
  "handoff_closed",
  "write_done",
  "write_failed",
  "one_failed",
  "write_unknown",
];

/** @param {EntryOf<"reply"> & { line?: string | null }} entry @param {string} id The conversation. */
export function flagButton({ author, line, seq, text }, id) {
  if (author.type !== "agent" && !TURN_LINES.includes(line ?? "")) return undefined;
  return h("button", { type: "button", class: "flag", onclick: () => ask(id, seq, text) }, "Flag");
}

/** The dialog stays open after a refusal, so the note is not lost. @param {string} id @param {number} seq @param {string} reply */
function ask(id, seq, reply) {
  const note = h("textarea", { required: true, rows: 3, maxlength: NOTE_CHARS_MAX, dir: "auto", autofocus: true });
  const element = h("dialog", { "aria-label": "Flag a reply" });
  const problem = h("p", { class: "problem", role: "alert" });
  const save = async () => {
    await post(`${conversationPath(id)}/flags`, { seq, note: note.value });
    element.close();
    toast("Flagged. From now on it is one of the cases under Flags.");
  };
  const form = h(
    "form",
    { class: "stack", onsubmit: once(save, (error) => fill(problem, cause(error))) },
    h("div", "exhibit", h("p", { class: "words", dir: "auto" }, reply)),
    field("What should have happened?", note),
    problem,
    h(
      "div",
      "buttons",
      button("Cancel", () => element.close()),
      h("button", "button primary", "Flag this reply"),
    ),
  );
  fill(element, h("h2", {}, "Flag a reply"), form);
  element.addEventListener("close", () => element.remove());
  document.body.append(element);
  element.showModal();
}
