// Small pieces that every page uses.
/** @import { Child } from "./dom.js" */
/** @import { Label, Violation } from "./types" */
import { fill, h } from "./dom.js";
import { sentence, words } from "./format.js";
import { icon } from "./icons.js";

const TOAST_MS = 7000;

export const toasts = h("div", { class: "toasts", role: "status" });

/** @param {Child} content */
export function toast(content, tone = "") {
  const element = h("div", `toast ${tone}`, content);
  fill(toasts, element);
  setTimeout(() => element.remove(), TOAST_MS);
}

/** What to tell the user, or nothing for a request that was called off. @param {unknown} error */
export function cause(error) {
  return error instanceof Error && error.name !== "AbortError" ? sentence(error.message) : undefined;
}

/** @param {unknown} error */
export function complain(error) {
  if (cause(error)) toast(cause(error), "bad");
}

/**
 * A handler that ignores presses while its work runs, and shows a refusal.
 * @param {() => unknown} work @param {(error: unknown) => void} failed
 */
export function once(work, failed = complain) {
  let busy = false;
  return async (/** @type {Event | undefined} */ event = undefined) => {
    event?.preventDefault();
    if (busy) return;
    busy = true;
    try {
      await work();
    } catch (error) {
      failed(error);
    } finally {
      busy = false;
    }
  };
}

/** @param {string} text @param {() => unknown} work */
export const button = (text, work, kind = "") =>
  h("button", { type: "button", class: `button ${kind}`, onclick: once(work) }, text);

/** @param {string} name @param {string} label @param {() => unknown} work */
export const iconButton = (name, label, work) =>
  h("button", { type: "button", class: "icon-button", "aria-label": label, title: label, onclick: work }, icon(name));

/** @param {Child} text */
export const tag = (text, tone = "") => h("span", `tag ${tone}`, text);

/** @param {string} label @param {HTMLElement} control */
export const field = (label, control) => h("label", "field", h("span", {}, label), control);

/** @param {Record<string, string>} options By value. @param {string} [label] */
export const select = (options, label) =>
  h("select", { "aria-label": label }, ...Object.entries(options).map(([value, text]) => h("option", { value }, text)));

/** @param {string} name @param {string} title @param {Child} text */
export const empty = (name, title, text) => h("div", "empty", icon(name), h("strong", {}, title), h("p", {}, text));

/** @param {string} summary @param {Child[]} content */
export const fold = (summary, ...content) => h("details", "fold", h("summary", {}, summary), ...content);

/** @param {[string, Child][]} rows Those with no value are left out. */
export const facts = (rows) =>
  h("dl", "facts", ...rows.map(([name, value]) => !!value && h("div", {}, h("dt", {}, name), h("dd", {}, value))));

/** @param {string} label @param {string[]} heads @param {Child[][]} rows */
export function table(label, heads, rows) {
  const head = h("thead", {}, h("tr", {}, ...heads.map((text) => h("th", { scope: "col" }, text))));
  const body = h("tbody", {}, ...rows.map((cells) => h("tr", {}, ...cells.map((cell) => h("td", {}, cell)))));
  return h("div", { class: "table", role: "region", "aria-label": label, tabindex: 0 }, h("table", {}, head, body));
}

/** The red mark of a safeguard that acted. @param {Label} label @param {Child} [link] */
export function safeguardLabel({ safeguard, reason }, link) {
  // A failed check goes on to tell the model what to do about it.
  const why = safeguard === "reply_checks" ? reason.replace(/\. [A-Z][^"]*?( \(and \d+ more\))?$/, ".$1") : reason;
  return h("p", "safeguard", icon("shield"), h("span", {}, h("strong", {}, words(safeguard)), " ", why, " ", link));
}

/** A draft, with what each check objected to marked. @param {string} text @param {Violation[]} violations */
export function marked(text, violations) {
  const found = violations.map((violation) => ({ at: text.indexOf(violation.text), part: violation.text }));
  const element = h("p", { class: "words", dir: "auto" });
  let done = 0;
  for (const { at, part } of found.sort((one, other) => one.at - other.at)) {
    if (at < done || !part) continue;
    element.append(text.slice(done, at), h("mark", {}, part));
    done = at + part.length;
  }
  element.append(text.slice(done));
  return element;
}

/** Resolves to whether `action` was chosen. @param {string} title @param {Child} content @param {string} [action] */
export function dialog(title, content, action) {
  const element = h("dialog", { "aria-label": title }, h("h2", {}, title), content);
  const buttons = [button(action ? "Cancel" : "Done", () => element.close())];
  if (action) buttons.push(button(action, () => element.close("yes"), "primary"));
  element.append(h("div", "buttons", ...buttons));
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => {
    element.addEventListener("close", () => {
      element.remove();
      resolve(element.returnValue === "yes");
    });
  });
}
