/** @import { Row } from "../core/dom.js" */
/** @import { Thread } from "../core/types" */
import { conversationPath, get } from "../core/api.js";
import { fill, h, sync } from "../core/dom.js";
import { day, sentence } from "../core/format.js";
import { button, complain } from "../core/parts.js";
import { drawEntry } from "./entries.js";
import { isStep, outputFiles, stepsHeader } from "./terminal.js";

/** A reader this close to the end stays there as messages arrive. */
const NEAR_END_PX = 80;
const PAGE_ENTRIES = 100;
/** A reader at the end of a thread that is this many screens long no longer needs its earlier pages. */
const SCREENS_KEPT = 3;

export class ThreadPane {
  #context;
  #entries = h("div", { class: "entries", role: "log", "aria-label": "Messages" });
  #doing = h("p", "doing quiet");
  #earlier = h(
    "div",
    { class: "earlier", hidden: true },
    button("Show earlier messages", () => this.#loadEarlier()),
  );
  #nearTop;
  #loadingEarlier = false;
  /** @type {Thread | undefined} */
  #thread;
  #following = true;
  #files;
  /** The last command that had ended when the files were last listed. */
  #listedAt = -1;

  /** @param {string} id @param {string} href @param {(path: string) => Promise<unknown>} act */
  constructor(id, href, act) {
    this.#context = { id, href, act };
    this.#files = outputFiles(id);
    const element = h("div", { class: "thread scroll", tabindex: 0, role: "group", "aria-label": "Thread" });
    this.element = fill(element, this.#earlier, this.#entries, this.#files.element, this.#doing);
    this.#nearTop = new IntersectionObserver(
      (seen) => seen.at(-1)?.isIntersecting && this.#loadEarlier().catch(complain),
      { root: element },
    );
    let top = 0;
    element.addEventListener("scroll", () => {
      const nearEnd = element.scrollHeight - element.scrollTop - element.clientHeight < NEAR_END_PX;
      this.#following = nearEnd || (this.#following && element.scrollTop >= top);
      top = element.scrollTop;
    });
    // An image that loads, or a box that grows, must not push the last message out of sight.
    const sizes = new ResizeObserver(() => this.#following && this.toEnd());
    for (const sized of [element, this.#files.element, this.#doing]) sizes.observe(sized);
    element.addEventListener("load", () => this.#following && this.toEnd(), { capture: true });
  }

  toEnd() {
    this.#following = true;
    this.element.scrollTop = this.element.scrollHeight;
  }

  /** The latest page, and again each earlier one in use, since an old message can be edited, unsent or settled. */
  async read() {
    let thread = await this.#page(null);
    if (thread.state.seq === this.#thread?.state.seq) return this.#thread;
    while (thread.earlier && thread.earlier > this.#oldestInUse())
      thread = joined(await this.#page(thread.earlier), thread);
    return thread;
  }

  #oldestInUse() {
    const done = this.#following && this.element.scrollHeight > SCREENS_KEPT * this.element.clientHeight;
    return (!done && this.#thread?.entries[0]?.seq) || Number.POSITIVE_INFINITY;
  }

  /** @param {number | null} before @returns {Promise<Thread>} */
  #page(before) {
    return get(`${conversationPath(this.#context.id)}/thread`, { limit: PAGE_ENTRIES, before });
  }

  async #loadEarlier() {
    const before = this.#thread?.earlier;
    if (!before || this.#loadingEarlier) return;
    this.#loadingEarlier = true;
    const page = await this.#page(before).finally(() => (this.#loadingEarlier = false));
    // A live update can have changed where the thread starts.
    if (this.#thread) this.show(this.#thread.earlier === before ? joined(page, this.#thread) : this.#thread);
  }

  /** @param {Thread} thread */
  show(thread) {
    this.#thread = thread;
    /** @type {Row[]} */
    const rows = [];
    let lastDay = "";
    for (const [index, entry] of thread.entries.entries()) {
      if (entry.type === "verdict" && !entry.safeguard) continue;
      const name = day(entry.at);
      if (name !== lastDay) rows.push({ key: `day ${entry.seq}`, data: name, draw: () => h("p", "day", name) });
      lastDay = name;
      if (isStep(entry) && !isStep(thread.entries[index - 1])) rows.push(stepsHeader(thread.entries, index));
      const quotes = (entry.type === "visitor" && entry.quotes) || 0;
      const quoted = quotes && thread.entries.find(({ seq }) => seq === quotes);
      const quote = quoted && "text" in quoted ? quoted.text : (thread.quoted[quotes] ?? "");
      const draw = () => drawEntry(entry, { ...this.#context, html: thread.html[entry.seq], quote });
      rows.push({ key: String(entry.seq), data: [entry, quote], draw });
    }
    this.#keepingPlace(() => {
      this.#earlier.hidden = !thread.earlier;
      sync(this.#entries, rows);
    });
    // Observing anew reports the button again if it is still in sight.
    this.#nearTop.disconnect();
    this.#nearTop.observe(this.#earlier);
    const ended = thread.entries.filter((entry) => isStep(entry) && entry.answer).at(-1)?.seq ?? 0;
    if (thread.state.subject && ended !== this.#listedAt) {
      this.#listedAt = ended;
      this.#files.load();
    }
    fill(this.#doing, thread.state.doing && `${sentence(thread.state.doing).slice(0, -1)}…`);
    if (this.#following) this.toEnd();
  }

  /** What the reader sees stays where it is while entries are added above it. @param {() => void} change */
  #keepingPlace(change) {
    const anchor = this.#entries.querySelector(":scope > [class*=is-]");
    const top = anchor?.getBoundingClientRect().top ?? 0;
    change();
    if (anchor?.isConnected) this.element.scrollTop += anchor.getBoundingClientRect().top - top;
  }
}

/** @param {Thread} earlier @param {Thread} later @returns {Thread} */
function joined(earlier, later) {
  return {
    ...later,
    entries: [...earlier.entries, ...later.entries],
    html: { ...earlier.html, ...later.html },
    quoted: { ...earlier.quoted, ...later.quoted },
    earlier: earlier.earlier,
  };
}
