/** @import { Labels } from "./labels.js" */
/** @import { ThreadActions } from "./thread.js" */
/** @import { Connection, FileSource, Presence, Settings } from "./types.js" */
import { Composer } from "./composer.js";
import { button, element, iconButton } from "./dom.js";
import { Downloads } from "./files.js";
import { Thread } from "./thread.js";

/** @type {Presence} */
const NOBODY = { typing: false, handoff: "agent", signed_in: false, closed: false };

/** The chat itself: heading, notices, thread and composer. */
export class Panel {
  #subtitle = element("p", { role: "status" });
  #notice = element("p", { class: "notice", role: "status" });
  #signedIn = false;
  #downloads;
  #startOver;
  #question;
  #settings;
  #labels;

  /**
   * @param {Settings} settings
   * @param {Labels} labels
   * @param {ThreadActions & FileSource & { startOver(): Promise<void>, close?: () => void }} actions With no `close`, it is the page.
   */
  constructor(settings, labels, actions) {
    this.#settings = settings;
    this.#labels = labels;
    this.thread = new Thread(settings, labels, actions);
    this.composer = new Composer(settings, labels, actions.send);
    this.#downloads = new Downloads(labels, actions, () => this.composer.complain(labels.trouble));
    /** @param {boolean} agreed */
    const answer = (agreed) => {
      this.#question.hidden = true;
      this.composer.focus();
      if (agreed) actions.startOver().catch(() => this.composer.complain(labels.trouble));
    };
    const cancel = button("secondary", labels.cancel, () => answer(false));
    const agree = button("primary", labels.startOver, () => answer(true));
    this.#question = element(
      "div",
      { class: "question", role: "group", "aria-labelledby": "question", hidden: "" },
      element("p", { id: "question" }, labels.startOverQuestion),
      element("div", { class: "choices" }, agree, cancel),
    );
    this.#startOver = iconButton("again", labels.startOver, () => {
      this.#question.hidden = false;
      cancel.focus();
    });
    const initial = settings.business.match(/[\p{L}\p{N}]/u)?.[0].toUpperCase() ?? "";
    const head = element(
      "div",
      { class: "head" },
      element("span", { class: "avatar", "aria-hidden": "true" }, initial),
      element("div", { class: "title" }, element(actions.close ? "h2" : "h1", {}, settings.business), this.#subtitle),
      this.#startOver,
      actions.close ? iconButton("close", labels.close, actions.close) : "",
    );
    const parts = [head, this.#question, this.#notice, this.thread.node, this.#downloads.node, this.composer.node];
    this.node = element("div", { class: "panel" }, ...parts);
    this.node.addEventListener("dragover", (event) => {
      if (event.dataTransfer?.types.includes("Files")) event.preventDefault();
    });
    this.node.addEventListener("drop", (event) => {
      if (!event.dataTransfer?.files.length) return;
      event.preventDefault();
      this.composer.attach(event.dataTransfer.files);
    });
    this.reset();
  }

  reset() {
    this.thread.reset();
    this.showPresence(NOBODY);
    this.#startOver.hidden = this.#question.hidden = true;
  }

  /** @type {Thread["add"]} */
  add(item) {
    this.#startOver.hidden = false;
    if (item.type === "step") this.#downloads.refresh();
    return this.thread.add(item);
  }

  /** @param {Presence} presence */
  showPresence(presence) {
    const labels = this.#labels;
    const agent = [this.#settings.agent, presence.signed_in ? labels.signedIn : labels.assistant].join(" · ");
    const subtitle = presence.handoff === "agent" || presence.closed ? agent : labels[presence.handoff];
    // Setting the same text would have it read out again.
    if (this.#subtitle.textContent !== subtitle) this.#subtitle.textContent = subtitle;
    this.thread.showPresence(presence);
    if (!presence.signed_in) this.#downloads.clear();
    else if (!this.#signedIn && this.#settings.terminal) this.#downloads.refresh();
    this.#signedIn = presence.signed_in;
  }

  /** @param {Connection} connection */
  showConnection(connection) {
    const notice = connection === "connected" ? "" : this.#labels[connection];
    if (this.#notice.textContent !== notice) this.#notice.textContent = notice;
  }
}
