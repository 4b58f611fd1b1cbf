/** @import { Labels } from "./labels.js" */
/** @import { Draft, Item, Outgoing, Presence, Settings } from "./types.js" */
import { CardView } from "./card.js";
import { button, element, fileChip, icon, iconButton, replyContent } from "./dom.js";
import { fill } from "./labels.js";
import { blockLabel, StepGroup } from "./steps.js";

/** A longer pause shows the speaker and the time again. */
const RUN_GAP_MS = 5 * 60 * 1000;
const AT_END_PX = 48;

/** @typedef {{ send(draft: Draft): void, retry(id: string): void, discard(id: string): void }} ThreadActions */

/** The conversation on the screen. */
export class Thread {
  /** @type {Map<string, CardView>} */
  #cards = new Map();
  #last = { speaker: "", at: 0 };
  /** @type {StepGroup | undefined} The last row, if it holds steps. */
  #steps;
  /** The reason for a block that no answer has followed yet. */
  #block = "";
  #atEnd = true;
  #pendingShown = "";
  #items = element("div", { class: "rows" });
  #pending = element("div", { class: "rows" });
  #typing;
  #ended;
  #scroller;
  #settings;
  #labels;
  #actions;

  /**
   * @param {Settings} settings
   * @param {Labels} labels
   * @param {ThreadActions} actions
   */
  constructor(settings, labels, actions) {
    this.#settings = settings;
    this.#labels = labels;
    this.#actions = actions;
    const typing = {
      class: "bubble typing",
      role: "img",
      "aria-label": fill(labels.typing, settings.agent),
      hidden: "",
    };
    this.#typing = element("div", typing, element("i"), element("i"), element("i"));
    this.#ended = element("p", { class: "ended", hidden: "" }, labels.closed);
    const welcome = element(
      "div",
      { class: "welcome" },
      element("span", { class: "mark" }, icon("chat")),
      element("strong", {}, labels.welcome),
      element("p", {}, fill(labels.intro, settings.agent)),
    );
    const content = element(
      "div",
      { class: "content" },
      welcome,
      this.#items,
      this.#pending,
      this.#typing,
      this.#ended,
    );
    // New replies are announced apart from the log, or a reload would read the whole history out.
    const log = { class: "log", role: "log", "aria-live": "off", "aria-label": labels.conversation, tabindex: "0" };
    const scroller = element("div", log, content);
    this.#scroller = scroller;
    const latest = iconButton("down", labels.latest, () => {
      this.#toEnd();
      scroller.focus();
    });
    latest.hidden = true;
    this.node = element("div", { class: "thread" }, scroller, latest);

    let top = 0;
    scroller.addEventListener("scroll", () => {
      const near = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < AT_END_PX;
      // Only scrolling up leaves the end; content that grows does not.
      this.#atEnd = near || (this.#atEnd && scroller.scrollTop >= top);
      top = scroller.scrollTop;
      latest.hidden = this.#atEnd;
    });
    const follow = new ResizeObserver(() => this.#atEnd && this.#toEnd());
    follow.observe(content);
    follow.observe(scroller);
  }

  reset() {
    this.#items.replaceChildren();
    this.#cards.clear();
    this.#steps = undefined;
    this.#block = "";
    this.#last = { speaker: "", at: 0 };
    this.#atEnd = true;
  }

  /**
   * @param {Item} item
   * @returns {string} What a screen reader should say of it, if anything.
   */
  add(item) {
    const { agent, business } = this.#settings;
    if (item.type === "settled") {
      this.#cards.get(item.approval)?.settle(item.settlement);
      return this.#labels[item.settlement];
    }
    if (item.type === "visitor") {
      this.#addRow("visitor", this.#labels.you, item.at, ownBubble(item.text, item.files));
      return "";
    }
    if (item.type === "step") {
      const steps = this.#steps ?? new StepGroup(this.#labels);
      if (!this.#steps) this.#addRow("agent", agent, item.at, steps.node);
      this.#steps = steps;
      steps.add(item);
      this.#block = item.reason ?? this.#block;
      return "";
    }
    if (item.type === "card") {
      const card = new CardView(item, this.#labels, this.#actions.send);
      this.#cards.set(item.approval, card);
      this.#addRow("engine", business, item.at, card.node);
      return `${item.heading}: ${item.summary}. ${item.footer}`;
    }
    const name = { agent, engine: business, staff: `${this.#labels.team} · ${business}` }[item.from];
    const bubble = element("div", { class: "bubble", dir: "auto" }, replyContent(item));
    const label = this.#block && item.from !== "staff" ? [blockLabel(this.#block, this.#labels)] : [];
    if (label.length > 0) this.#block = "";
    this.#addRow(item.from, name, item.at, ...label, bubble);
    return `${name}: ${[...label, bubble].map((part) => part.textContent).join(" ")}`;
  }

  /** @param {Presence} presence */
  showPresence({ typing, closed }) {
    this.#typing.hidden = !typing;
    this.#ended.hidden = !closed;
  }

  /** @param {Outgoing[]} messages */
  showPending(messages) {
    for (const card of this.#cards.values()) card.hold(messages);
    const shown = messages.map(({ id, state }) => id + state).join();
    // Drawing again would take the focus from a button.
    if (shown === this.#pendingShown) return;
    this.#pendingShown = shown;
    this.#pending.replaceChildren(...messages.map((message) => this.#pendingRow(message)));
    if (messages.some(({ state }) => state === "sending")) this.#toEnd();
  }

  /** @param {Outgoing} message */
  #pendingRow({ id, text, file, state }) {
    const labels = this.#labels;
    const failed = state === "failed" || state === "refused";
    const status = element(
      "p",
      { class: failed ? "status failed" : "status" },
      failed ? labels.notSent : labels.sending,
    );
    /** @type {(label: string, action: (id: string) => void) => void} */
    const offer = (label, action) =>
      status.append(
        button("link", label, () => {
          this.#scroller.focus();
          action(id);
        }),
      );
    if (state === "failed") offer(labels.retry, this.#actions.retry);
    if (failed) offer(labels.discard, this.#actions.discard);
    const bubble = ownBubble(text, file ? [file.name] : []);
    return element("div", { class: "row visitor pending" }, bubble, state === "accepted" ? "" : status);
  }

  /**
   * @param {string} speaker
   * @param {string} name
   * @param {number} at
   * @param {HTMLElement[]} body
   */
  #addRow(speaker, name, at, ...body) {
    this.#steps = undefined;
    const goesOn = speaker === this.#last.speaker && at - this.#last.at < RUN_GAP_MS;
    this.#last = { speaker, at };
    const time = new Date(at);
    const today = time.toDateString() === new Date().toDateString();
    const language = this.node.closest("[lang]")?.getAttribute("lang") ?? undefined;
    const when = time.toLocaleString(language, { timeStyle: "short", dateStyle: today ? undefined : "medium" });
    const stamp = element("time", { datetime: time.toISOString() }, when);
    const who = element("p", { class: goesOn ? "unseen" : "who" }, element("b", {}, name), " ", stamp);
    this.#items.append(element("div", { class: `row ${speaker}` }, who, ...body));
  }

  #toEnd() {
    this.#atEnd = true;
    this.#scroller.scrollTop = this.#scroller.scrollHeight;
  }
}

/** @type {(text: string, files: string[]) => HTMLElement} */
function ownBubble(text, files) {
  const words = text && element("p", { class: "plain", dir: "auto" }, text);
  return element("div", { class: "bubble" }, ...files.map(fileChip), words);
}
