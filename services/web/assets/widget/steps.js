/** @import { Labels } from "./labels.js" */
/** @import { Step } from "./types.js" */
import { element, icon } from "./dom.js";
import { fill } from "./labels.js";

/** Commands that followed one another, folded under a header that counts them. */
export class StepGroup {
  #blocked = 0;
  #count = element("span");
  #alarm = element("strong", { class: "failed" });
  #list = element("ol");
  #labels;

  /** @param {Labels} labels */
  constructor(labels) {
    this.#labels = labels;
    const header = element("summary", {}, this.#count, " ", this.#alarm);
    this.node = element("details", { class: "steps" }, header, this.#list);
  }

  /** @param {Step} step */
  add({ command, outcome }) {
    const labels = this.#labels;
    const mark = element("span", {}, icon(outcome === "done" ? "tick" : "close"), labels[outcome]);
    this.#list.append(element("li", { class: outcome }, element("code", { dir: "ltr" }, command), mark));
    const count = this.#list.childElementCount;
    this.#count.textContent = fill(count === 1 ? labels.step : labels.steps, count);
    if (outcome === "blocked") this.#alarm.textContent = fill(labels.stepsBlocked, ++this.#blocked);
  }
}

/** @type {(reason: string, labels: Labels) => HTMLElement} */
export const blockLabel = (reason, labels) =>
  element("p", { class: "block" }, icon("shield"), element("span", {}, element("b", {}, labels.block), " ", reason));
