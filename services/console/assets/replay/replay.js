// Steps through a conversation's events, with the state after each beside it.
/** @import { Finding, Report, Step } from "../core/types" */
import { API, conversationPath, get, latestOnly, session } from "../core/api.js";
import { fill, h, sync } from "../core/dom.js";
import { duration, seconds } from "../core/format.js";
import { icon } from "../core/icons.js";
import { cause, iconButton } from "../core/parts.js";
import { drawLanes, toneOf } from "./lanes.js";
import { drawPrompt, drawState, drawStep } from "./panels.js";

export class ReplayPane {
  #id;
  #href;
  #at;
  /** @type {Step[]} */
  #steps = [];
  /** @type {Finding[]} */
  #findings = [];
  /** @type {ReturnType<typeof drawLanes> | undefined} */
  #lanes;
  #loading = latestOnly();
  #stepping = latestOnly();
  #map = h("div");
  #position = h("p", { class: "position", role: "status" });
  #list = h("div", { class: "steps scroll", role: "listbox", tabindex: 0, "aria-label": "Events" });
  #step = h("section", { class: "step-detail", "aria-label": "This event" });
  #state = h("section", { class: "step-state", "aria-label": "State" });

  /** @param {string} id @param {string} href @param {number} at 0 for the first safeguard, or else the end. */
  constructor(id, href, at) {
    this.#id = id;
    this.#href = href;
    this.#at = Math.trunc(at) || 0;
    const download = h(
      "a",
      { class: "button plain", href: `${API}${conversationPath(id)}/export` },
      icon("download"),
      "Export",
    );
    const controls = h(
      "div",
      "transport",
      iconButton("first", "First event", () => this.#go(1)),
      iconButton("left", "Previous event", () => this.#go(this.#at - 1)),
      iconButton("right", "Next event", () => this.#go(this.#at + 1)),
      iconButton("last", "Last event", () => this.#go(Infinity)),
      this.#position,
      h("button", { class: "button plain", onclick: () => this.#jump(1) }, icon("shield"), "Next safeguard"),
      session.role === "developer" && download,
    );
    this.#list.addEventListener("keydown", (event) => {
      const seq = { ArrowUp: this.#at - 1, ArrowDown: this.#at + 1, Home: 1, End: Infinity }[event.key];
      if (seq === undefined) return;
      event.preventDefault();
      this.#go(seq);
    });
    const inspector = h(
      "div",
      { class: "inspector", tabindex: 0, role: "group", "aria-label": "Details" },
      this.#step,
      this.#state,
    );
    this.element = h("div", "replay", h("div", "replay-top", controls, this.#map), this.#list, inspector);
    this.load();
  }

  keys() {
    const step = (/** @type {number} */ by) => () => this.#go(this.#at + by);
    return { ArrowLeft: step(-1), ArrowRight: step(1), "[": () => this.#jump(-1), "]": () => this.#jump(1) };
  }

  stop() {
    this.#loading();
    this.#stepping();
  }

  async load() {
    const signal = this.#loading();
    try {
      /** @type {[Report, Finding[]]} */
      const [report, findings] = await Promise.all([
        get(`${conversationPath(this.#id)}/replay`, {}, signal),
        get("/explain", { conversation: this.#id }, signal),
      ]);
      const isFirst = this.#steps.length === 0;
      if (report.timeline.length === this.#steps.length) return;
      [this.#steps, this.#findings] = [report.timeline, findings];
      this.#lanes = drawLanes(this.#steps, (seq) => this.#go(seq));
      fill(this.#map, this.#lanes.element);
      const rows = this.#steps.map((step) => ({ key: `${step.seq}`, data: step.line, draw: () => this.#row(step) }));
      sync(this.#list, rows);
      if (isFirst) this.#go(this.#at || (this.#steps.find((step) => step.safeguard)?.seq ?? Infinity), "center");
      else this.#point();
    } catch (error) {
      if (cause(error)) fill(this.#step, h("p", "problem", cause(error)));
    }
  }

  /** Goes round at either end. @param {1 | -1} direction */
  #jump(direction) {
    const marked = this.#steps.filter((step) => step.safeguard).map((step) => step.seq);
    if (direction < 0) marked.reverse();
    this.#go(marked.find((seq) => (seq - this.#at) * direction > 0) ?? marked[0] ?? this.#at, "center");
  }

  /** @param {number} seq @param {ScrollLogicalPosition} block */
  async #go(seq, block = "nearest") {
    if (this.#steps.length === 0) return;
    this.#at = Math.min(Math.max(seq, 1), this.#steps.length);
    const [step, signal] = [this.#steps[this.#at - 1], this.#stepping()];
    this.#point();
    this.#reveal(block);
    const findings = this.#findings.filter((finding) => finding.seq === step.seq);
    const asked =
      session.role === "developer" && this.#steps.slice(0, step.seq).some(({ kind }) => kind === "model_asked");
    const wasOpen = this.#step.querySelector(".prompt[open]") !== null;
    fill(this.#step, ...drawStep(step, findings), asked && drawPrompt(this.#id, step.seq, wasOpen, signal));
    this.#state.setAttribute("aria-busy", "true");
    try {
      const stateAt = async (/** @type {number} */ at) =>
        (await get(`${conversationPath(this.#id)}/replay`, { at }, signal)).state;
      const [before, after] = await Promise.all([Math.max(1, step.seq - 1), step.seq].map(stateAt));
      fill(this.#state, ...drawState(before, after, this.#steps.slice(0, step.seq)));
      this.#state.removeAttribute("aria-busy");
      // The address names the event, so it can be pasted to a colleague.
      history.replaceState(null, "", `${this.#href}?at=${step.seq}`);
    } catch (error) {
      if (cause(error)) fill(this.#state, h("p", "problem", cause(error)));
    }
  }

  #point() {
    this.#lanes?.point(this.#steps[this.#at - 1]);
    fill(this.#position, `Event ${this.#at} of ${this.#steps.length}`);
    this.#list.querySelector("[aria-selected=true]")?.setAttribute("aria-selected", "false");
    this.#list.children[this.#at - 1].setAttribute("aria-selected", "true");
    this.#list.setAttribute("aria-activedescendant", `event-${this.#at}`);
  }

  /** Scrolls the list alone: on a phone, the page around it must stay put. @param {ScrollLogicalPosition} block */
  #reveal(block) {
    const [box, row] = [this.#list, this.#list.children[this.#at - 1]].map((element) =>
      element.getBoundingClientRect(),
    );
    const nearest = Math.min(0, row.top - box.top) || Math.max(0, row.bottom - box.bottom);
    this.#list.scrollTop += block === "center" ? row.top - box.top - (box.height - row.height) / 2 : nearest;
  }

  /** @param {Step} step */
  #row(step) {
    const look = `step ${toneOf(step)} kind-${step.kind}`;
    return h(
      "div",
      {
        class: look,
        id: `event-${step.seq}`,
        role: "option",
        "aria-selected": "false",
        onclick: () => this.#go(step.seq),
      },
      h("span", "seq", step.seq),
      h("span", "dot"),
      h("span", "line", step.line),
      h("span", "cost", step.duration_ms ? duration(step.duration_ms) : seconds(step.at)),
    );
  }
}
