/** @import { Row } from "../core/dom.js" */
/** @import { Thread } from "../core/types" */
import { fill, h, sync } from "../core/dom.js";
import { day, sentence } from "../core/format.js";
import { drawEntry } from "./entries.js";
import { isStep, outputFiles, stepsHeader } from "./terminal.js";

/** A reader this close to the end stays there as messages arrive. */
const NEAR_END_PX = 80;

export class ThreadPane {
  #context;
  #entries = h("div", { class: "entries", role: "log", "aria-label": "Messages" });
  #doing = h("p", "doing quiet");
  #following = true;
  #files;
  /** How many commands had ended when the files were last listed. */
  #listedAt = -1;

  /** @param {string} id @param {string} href @param {(path: string) => Promise<unknown>} act */
  constructor(id, href, act) {
    this.#context = { id, href, act };
    this.#files = outputFiles(id);
    const element = h("div", { class: "thread scroll", tabindex: 0, role: "group", "aria-label": "Thread" });
    this.element = fill(element, this.#entries, this.#files.element, this.#doing);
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

  /** @param {Thread} thread */
  show(thread) {
    /** @type {Row[]} */
    const rows = [];
    let lastDay = "";
    for (const [index, entry] of thread.entries.entries()) {
      if (entry.type === "verdict" && !entry.safeguard) continue;
      const name = day(entry.at);
      if (name !== lastDay) rows.push({ key: `day ${entry.seq}`, data: name, draw: () => h("p", "day", name) });
      lastDay = name;
      if (isStep(entry) && !isStep(thread.entries[index - 1])) rows.push(stepsHeader(thread.entries, index));
      const quoted = entry.type === "visitor" && entry.quotes && thread.entries.find(({ seq }) => seq === entry.quotes);
      const quote = quoted && "text" in quoted ? quoted.text : "";
      const draw = () => drawEntry(entry, { ...this.#context, html: thread.html[entry.seq], quote });
      rows.push({ key: String(entry.seq), data: [entry, quote], draw });
    }
    sync(this.#entries, rows);
    const ended = thread.entries.filter((entry) => isStep(entry) && entry.answer).length;
    if (thread.state.subject && ended !== this.#listedAt) {
      this.#listedAt = ended;
      this.#files.load();
    }
    fill(this.#doing, thread.state.doing && `${sentence(thread.state.doing).slice(0, -1)}…`);
    if (this.#following) this.toEnd();
  }
}
