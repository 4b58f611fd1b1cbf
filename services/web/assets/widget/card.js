/** @import { Labels } from "./labels.js" */
/** @import { Card, Draft, Outgoing, Settlement } from "./types.js" */
import { button, element, icon } from "./dom.js";

/** A write that waits for the visitor's approval. Everything on it is plain text. */
export class CardView {
  #settled = false;
  #approval;
  #labels;
  #buttons;
  #typed;

  /**
   * @param {Card} card
   * @param {Labels} labels
   * @param {(draft: Draft) => void} answer
   */
  constructor(card, labels, answer) {
    this.#approval = card.approval;
    this.#labels = labels;
    /** @type {(className: string, text: string, verb: string) => HTMLButtonElement} */
    const choice = (className, text, verb) =>
      button(className, text, () => {
        // A disabled button would drop the keyboard's place.
        this.node.focus({ preventScroll: true });
        answer({ text, choice: `${verb}:${card.approval}` });
      });
    this.#buttons = [choice("primary", card.approve, "approve"), choice("secondary", card.deny, "deny")];
    const code = element("p", { class: "code" }, `${labels.code} `, element("code", {}, card.code));
    this.#typed = element("div", { class: "typed" }, code, element("p", {}, card.footer));
    const fields = card.fields.map(({ label, value }) =>
      element("div", {}, element("dt", {}, label), element("dd", { dir: "auto" }, value)),
    );
    this.node = element(
      "div",
      { class: "card", role: "group", tabindex: "-1", "aria-label": `${card.heading}: ${card.summary}` },
      element("p", { class: "heading" }, icon("shield"), card.heading),
      element("p", { class: "summary", dir: "auto" }, card.summary),
      card.command ? element("pre", { class: "command", dir: "ltr" }, card.command) : "",
      fields.length > 0 ? element("dl", {}, ...fields) : "",
      element("div", { class: "choices" }, ...this.#buttons),
      this.#typed,
    );
  }

  /** @param {Outgoing[]} messages While an answer is among them, the card takes no other. */
  hold(messages) {
    const answered = messages.some(({ choice, state }) => choice?.endsWith(this.#approval) && state !== "refused");
    for (const choice of this.#buttons) choice.disabled = answered || this.#settled;
  }

  /** @param {Settlement} settlement */
  settle(settlement) {
    this.#settled = true;
    this.hold([]);
    const mark = icon(settlement === "approved" ? "tick" : "close");
    this.#typed.replaceWith(element("p", { class: `outcome ${settlement}` }, mark, this.#labels[settlement]));
  }
}
