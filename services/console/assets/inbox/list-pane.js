/** @import { Listing, Rebuilding, Snapshot } from "../core/types" */
/** @import { List } from "./lists.js" */
import { get, latestOnly, paced, Refusal, session } from "../core/api.js";
import { fill, h, markCurrent, sync } from "../core/dom.js";
import { ago, channelName, count } from "../core/format.js";
import { icon } from "../core/icons.js";
import { button, cause, empty, select } from "../core/parts.js";
import { REBUILDING_GAP_MS, rebuildingNotice } from "../core/rebuilding.js";
import { row } from "./summary.js";

const PAGE_ROWS = 50;
const GAP_MS = 500;
const TYPING_MS = 200;

const channelOptions = () => Object.fromEntries(session.channels.map((name) => [name, channelName(name)]));

/** A live list. A search is not live: it shows its matches as they are found, and can be stopped. */
export class ListPane {
  #list;
  #search = h("input", { type: "search", placeholder: "Words, name, phone or id", "aria-label": "Search" });
  #channel = select({ "": "All channels", ...channelOptions(), preview: "Preview" }, "Channel");
  #notice = h("div", { role: "status" });
  #askAgain = 0;
  #rows = h("ul", "rows");
  #foot = h("div", { class: "list-foot", role: "status" });
  #signal = latestOnly();
  #wanted = PAGE_ROWS;
  #loading = false;
  #stopped = false;
  /** @type {string | undefined} */
  #selected;
  #typing = 0;

  /** @param {List} list */
  constructor(list) {
    this.#list = list;
    const restart = () => {
      this.#wanted = PAGE_ROWS;
      this.#load();
    };
    this.#search.addEventListener("input", () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(restart, TYPING_MS);
    });
    this.#channel.addEventListener("change", restart);
    const head = h(
      "div",
      "list-head",
      h("h2", {}, list.title),
      this.#channel,
      h("div", "search", icon("search"), this.#search),
    );
    this.element = h(
      "section",
      { class: "list", "aria-label": list.title },
      h("div", {}, head, this.#notice),
      h("div", "scroll", this.#rows, this.#foot),
    );
    this.refresh();
  }

  refresh = paced(GAP_MS, async () => {
    if (this.#stopped || this.#search.value.trim()) return;
    if (this.#loading) this.refresh();
    else await this.#load();
  });

  stop() {
    this.#stopped = true;
    clearTimeout(this.#typing);
    clearTimeout(this.#askAgain);
    this.#signal();
  }

  /** @param {string | undefined} id */
  select(id) {
    this.#selected = id;
    for (const link of this.#rows.querySelectorAll("a")) markCurrent(link, link.dataset.id === id);
  }

  keys() {
    const move = (/** @type {number} */ step) => {
      const links = [...this.#rows.querySelectorAll("a")];
      const next = links[Math.max(0, links.findIndex((link) => link.dataset.id === this.#selected) + step)];
      next?.focus();
      next?.click();
    };
    return { j: () => move(1), k: () => move(-1), "/": () => this.#search.focus() };
  }

  async #load() {
    const [signal, text] = [this.#signal(), this.#search.value.trim()];
    /** @type {Map<string, Snapshot>} */
    const found = new Map();
    const take = (/** @type {Snapshot[]} */ states) => {
      for (const state of states.filter(this.#list.keeps)) found.set(state.id, state);
      if (text) this.#draw(found);
    };
    const stop = () => {
      this.#signal();
      fill(this.#foot, h("p", {}, `Stopped, with ${count(found.size, "result")}.`));
    };
    if (text) fill(this.#foot, h("p", {}, "Searching…"), button("Stop", stop));
    this.#loading = true;
    try {
      const { more, damaged } = await this.#read(text, take, () => found.size, signal);
      this.#draw(found);
      this.#finish(text, found.size, more, damaged);
    } catch (error) {
      if (cause(error)) fill(this.#foot, h("p", "problem", cause(error)));
    } finally {
      this.#loading = false;
    }
  }

  /** @param {string} text @param {(states: Snapshot[]) => void} take @param {() => number} size @param {AbortSignal} signal */
  async #read(text, take, size, signal) {
    const choice = this.#channel.value;
    const filter = { ...this.#list.filter(), ...(choice === "preview" ? { env: choice } : { channel: choice }) };
    const id = text.match(/^c[0-9a-f]{16}\b/)?.[0];
    if (id) {
      take([await get(`/conversations/${id}`, {}, signal)]);
      return { more: false, damaged: [] };
    }
    try {
      if (text) take((await get("/conversations", { ...filter, contact: text }, signal)).conversations);
    } catch (error) {
      // Digits that are refused as a phone number may be a date or an order's number, which the text search finds.
      if (!(error instanceof Refusal) || error.status !== 400) throw error;
    }
    /** @type {Listing} */
    let page = { conversations: [], damaged: [], next: null, rebuilding: null };
    const damaged = [];
    do {
      page = await get("/conversations", { ...filter, text, after: page.next, limit: PAGE_ROWS }, signal);
      take(page.conversations);
      this.#tell(page.rebuilding);
      damaged.push(...page.damaged);
    } while (page.next && size() < this.#wanted);
    return { more: page.next !== null, damaged };
  }

  /** Shows how far a rebuild has got, until it ends. @param {Rebuilding | null} rebuilding */
  #tell(rebuilding) {
    fill(this.#notice, rebuilding && rebuildingNotice(rebuilding, "Nothing is left out here, but a search is slower."));
    clearTimeout(this.#askAgain);
    const ask = () =>
      get("/conversations", { limit: 1 }).then(
        (page) => this.#tell(page.rebuilding),
        () => this.#tell(rebuilding),
      );
    if (rebuilding && !this.#stopped) this.#askAgain = setTimeout(ask, REBUILDING_GAP_MS);
  }

  /** @param {Map<string, Snapshot>} found */
  #draw(found) {
    const rows = [...found.values()].map((state) => ({
      key: state.id,
      data: [state, ago(state.active_at)],
      draw: () => row(state, `#/${this.#list.path}/${state.id}`),
    }));
    sync(this.#rows, rows);
    this.select(this.#selected);
  }

  /** @param {string} text @param {number} size @param {boolean} more @param {string[]} damaged */
  #finish(text, size, more, damaged) {
    const showMore = () => {
      this.#wanted = Math.max(this.#wanted, this.#rows.children.length) + PAGE_ROWS;
      return this.#load();
    };
    const elsewhere = this.#list.path === "all" ? "Try fewer words." : "Try fewer words, or search in All.";
    const nothing = () => (text ? empty("search", "No match", elsewhere) : empty(this.#list.icon, ...this.#list.empty));
    sync(this.#foot, [
      ...damaged.map((line) => ({ key: line, data: line, draw: () => h("p", "problem", line) })),
      ...(size === 0 ? [{ key: "empty", data: !text, draw: nothing }] : []),
      ...(more ? [{ key: "more", data: true, draw: () => button("Show more", showMore) }] : []),
    ]);
  }
}
