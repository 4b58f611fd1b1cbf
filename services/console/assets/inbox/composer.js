/** @import { Snapshot } from "../core/types" */
import { newKey, session } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { channelName } from "../core/format.js";
import { cause, once } from "../core/parts.js";

/** @typedef {"reply" | "notes"} Kind As in the API's paths. */

/** The box for replies and notes. Each kind keeps its own draft, so a note never turns into a reply. */
export class Composer {
  #id;
  /** @type {Kind} */
  #kind = "reply";
  /** @type {Snapshot | undefined} */
  #state;
  #box = h("textarea", { rows: 2, dir: "auto" });
  #hint = h("p", "quiet");
  #problem = h("p", { class: "problem", role: "alert" });
  #submit = h("button", "button primary");
  #kinds = {
    reply: h("button", { type: "button", onclick: () => this.focus("reply") }, "Reply"),
    notes: h("button", { type: "button", onclick: () => this.focus("notes") }, "Note"),
  };

  /** @param {string} id @param {(kind: Kind, text: string, key: string) => Promise<unknown>} send */
  constructor(id, send) {
    this.#id = id;
    const submit = once(
      () => this.#send(send),
      (error) => fill(this.#problem, cause(error)),
    );
    this.#box.addEventListener("input", () => sessionStorage.setItem(this.#draft(), this.#box.value));
    this.#box.addEventListener("keydown", (event) => {
      const hasKeyboard = matchMedia("(hover: hover)").matches || !matchMedia("(pointer: coarse)").matches;
      if (event.key === "Enter" && !event.shiftKey && !event.isComposing && hasKeyboard) submit(event);
    });
    const bar = h("div", "bar", h("div", "tabs", this.#kinds.reply, this.#kinds.notes), this.#hint, this.#submit);
    this.element = h("form", { class: "composer", onsubmit: submit }, this.#box, this.#problem, bar);
    this.#choose("reply");
  }

  /** @param {Snapshot} state */
  show(state) {
    this.#state = state;
    this.#describe();
  }

  /** @param {Kind} kind */
  focus(kind) {
    this.#choose(kind);
    this.#box.focus();
  }

  /** @param {(kind: Kind, text: string, key: string) => Promise<unknown>} send */
  async #send(send) {
    const [text, draft] = [this.#box.value, this.#draft()];
    if (!text.trim()) return;
    fill(this.#problem);
    // A text whose answer was lost keeps its key, also through a reload, so sending it again cannot double it.
    const tried = JSON.parse(sessionStorage.getItem(`${draft} tried`) ?? "null");
    const key = tried?.text === text.trim() ? tried.key : newKey();
    sessionStorage.setItem(`${draft} tried`, JSON.stringify({ text: text.trim(), key }));
    await send(this.#kind, text.trim(), key);
    sessionStorage.removeItem(`${draft} tried`);
    // The text stays until it is accepted, and whatever was typed after it meanwhile stays on.
    const now = sessionStorage.getItem(draft) ?? "";
    sessionStorage.setItem(draft, now.startsWith(text) ? now.slice(text.length) : now);
    this.#choose(this.#kind);
  }

  #draft() {
    return `draft ${session.name} ${this.#id} ${this.#kind}`;
  }

  /** @param {Kind} kind */
  #choose(kind) {
    this.#kind = kind;
    this.#box.value = sessionStorage.getItem(this.#draft()) ?? "";
    this.#describe();
  }

  #describe() {
    const [state, isNote] = [this.#state, this.#kind === "notes"];
    for (const [kind, tab] of Object.entries(this.#kinds))
      tab.setAttribute("aria-pressed", String(kind === this.#kind));
    this.element.classList.toggle("noting", isNote);
    this.#box.setAttribute("aria-label", isNote ? "Note" : "Reply");
    this.#box.placeholder = isNote ? "Write a note for your colleagues" : "Write a reply";
    this.#submit.disabled = !isNote && !!state?.closed;
    fill(this.#submit, isNote ? "Add note" : "Send");
    fill(this.#hint, isNote ? "Only staff see notes." : state && consequence(state));
  }
}

/** @param {Snapshot} state */
function consequence(state) {
  if (state.closed) return "This conversation is closed. You can still add a note.";
  if (state.handoff !== "human") return `Replying takes over from ${session.agent}.`;
  return state.owner === session.name ? `Sends on ${channelName(state.channel)}.` : `${state.owner} is answering too.`;
}
