// What stands beside the list of events: the event, the state after it, and the model's prompt.
/** @import { Asked, Finding, PromptMessage, Snapshot, Step } from "../core/types" */
import { conversationPath, get, session } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, date, duration, json, moment, number, seconds, tokens, words } from "../core/format.js";
import { cause, facts, fold, marked, safeguardLabel, tag } from "../core/parts.js";
import { laneOf, toneOf } from "./lanes.js";

/** @param {Step} step @param {Finding[]} findings Those of this event. */
export function drawStep(step, findings) {
  const { text, violations } = step.event;
  const [head, ...rest] = step.line.split(": ");
  const said = step.detail ?? rest.join(": ");
  const title = step.detail && !step.line.endsWith("…") && !rest.length ? step.line : head;
  const usage = step.tokens;
  const cached = usage?.cached ? ` (${number(usage.cached)} cached)` : "";
  return [
    h("p", `eyebrow ${toneOf(step)}`, h("span", "dot"), laneOf(step)),
    h("h3", {}, /^\w*_/.test(title) ? title : title.charAt(0).toUpperCase() + title.slice(1)),
    step.safeguard && safeguardLabel(step.safeguard),
    violations ? h("div", "exhibit", marked(text ?? "", violations)) : !!said && h("div", "exhibit", exhibit(said)),
    ...[...new Set(findings.map((finding) => finding.remedy))].map(remedy),
    facts([
      ["Time", `${date(step.at)}, ${seconds(step.at)}.${String(step.at % 1000).padStart(3, "0")}`],
      ["Took", step.duration_ms !== null && duration(step.duration_ms)],
      ["Tokens", tokens(usage) > 0 && `${number(usage?.input ?? 0)} in${cached}, ${number(usage?.output ?? 0)} out`],
      ["Rule", [...new Set(findings.map((finding) => finding.rule))].join(", ")],
      ["Category", findings.find((finding) => finding.category)?.category],
      ["Workspace", h("span", "id", step.workspace)],
      ["Trace", step.trace && h("span", "id", step.trace)],
    ]),
    fold("The event as JSON", h("pre", {}, json(step.event))),
  ];
}

/** @param {string} text */
export const remedy = (text) =>
  h(
    "p",
    "remedy",
    h("strong", {}, "What to change "),
    ...text.split("`").map((part, index) => (index % 2 ? h("code", {}, part) : part)),
  );

/** JSON is laid out for reading. @param {string} text */
function exhibit(text) {
  try {
    if (text.startsWith("{")) return h("pre", {}, json(JSON.parse(text)));
  } catch {
    // It only began like JSON.
  }
  return h("p", { class: "words", dir: "auto" }, text);
}

/** @param {Snapshot} state @returns {Record<string, string>} */
function standing(state) {
  const answering = { agent: session.agent, waiting: "Nobody: a person is awaited", human: state.owner ?? "A person" };
  return {
    Answering: state.closed ? `Closed (${words(state.closed).toLowerCase()})` : answering[state.handoff],
    Engine: words(state.doing ?? "idle"),
    Visitor: state.subject ? `Signed in as ${state.subject}` : "Anonymous",
    Messages: number(state.visitor_messages),
    Blocks: number(state.blocks),
    Errors: number(state.errors),
  };
}

/** Whatever this event changed is marked. @param {Snapshot} before @param {Snapshot} after @param {Step[]} past */
export function drawState(before, after, past) {
  const was = standing(before);
  const value = (/** @type {string} */ text, /** @type {boolean} */ changed) => h(changed ? "mark" : "span", {}, text);
  const spent = past.reduce((sum, step) => sum + tokens(step.tokens), 0);
  const approvals = after.approvals.map(({ id, card, by, expires_at }) => {
    const isNew = !before.approvals.some((earlier) => earlier.id === id);
    return h("li", {}, value(card.summary, isNew), h("span", "quiet", `by ${by}, until ${moment(expires_at)}`));
  });
  const known = new Set(before.allowed_urls.map(({ url }) => url));
  const links = after.allowed_urls.map(({ url, origin }) =>
    h("li", {}, value(url, !known.has(url)), h("span", "quiet", origin)),
  );
  const list = (/** @type {HTMLElement[]} */ items) =>
    items.length ? h("ul", "stack", ...items) : h("p", "quiet", "None");
  /** @type {[string, HTMLElement][]} */
  const rows = Object.entries(standing(after)).map(([name, text]) => [name, value(text, text !== was[name])]);
  return [
    h("h3", "eyebrow", `State after event ${after.seq}`),
    facts([...rows, ["Tokens", value(number(spent), tokens(past.at(-1)?.tokens) > 0)]]),
    h("h3", "eyebrow", "Pending approvals"),
    list(approvals),
    h("h3", "eyebrow", "Links that a reply may hold"),
    list(links.reverse()),
  ];
}

/** Fetched when it is opened. @param {string} id @param {number} at @param {boolean} open @param {AbortSignal} signal */
export function drawPrompt(id, at, open, signal) {
  const body = h("div", "prompt-body");
  const element = fold("What the model saw", body);
  element.classList.add("prompt");
  const load = async () => {
    /** @type {Asked} */
    const { seq, prompt, inexact, left_out } = await get(`${conversationPath(id)}/prompt`, { at }, signal);
    fill(
      body,
      h(
        "p",
        "quiet",
        inexact ? `Asked at event ${seq}. Not exact: ${inexact}.` : `Exactly as it was asked at event ${seq}.`,
      ),
      !!left_out.messages && h("p", "quiet", `${count(left_out.messages, "older message")} did not fit the model.`),
      fold("System prompt", h("pre", {}, prompt.system)),
      fold(count(prompt.tools.length, "tool"), h("pre", {}, json(prompt.tools))),
      ...prompt.messages.map(promptMessage),
    );
  };
  const failed = (/** @type {unknown} */ error) => fill(body, h("p", "problem", cause(error)));
  element.addEventListener("toggle", () => element.open && load().catch(failed));
  element.open = open;
  return element;
}

/** @param {PromptMessage} message */
function promptMessage({ type, header, text, content, tool, images, calls = [] }) {
  const lines = [header, text, content, ...calls.map((call) => `${call.name}(${JSON.stringify(call.arguments)})`)];
  const pictures = !!images?.length && tag(count(images.length, "image"));
  return h(
    "div",
    {},
    tag(tool ? `Result of ${tool}` : words(type)),
    pictures,
    h("pre", {}, lines.filter(Boolean).join("\n")),
  );
}
