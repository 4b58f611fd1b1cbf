// Why a conversation needs a person, and what they can do about it.
/** @import { Need, Snapshot, UnknownWrite } from "../core/types" */
import { conversationPath } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { moment, words } from "../core/format.js";
import { button, dialog, facts } from "../core/parts.js";

/** @typedef {(path: string, body?: unknown) => Promise<unknown>} Act */

/** @type {Record<Need, { tag: string, call: string, advice?: string }>} */
export const NEEDS = {
  unknown_write: { tag: "Check a request", call: "has a request that may not have gone through" },
  requested: { tag: "Waiting", call: "is waiting for a person" },
  unanswered: { tag: "Unanswered", call: "has had no answer", advice: "The visitor has had no answer." },
  failed_send: {
    tag: "Not sent",
    call: "did not get a message",
    advice: "A message was not sent. The thread says why.",
  },
  lost_history: {
    tag: "History lost",
    call: "has lost their earlier conversation",
    advice: "Their earlier conversation cannot be read. If a colleague had it or a request was waiting, take over.",
  },
  apology: {
    tag: "Got an apology",
    call: "got an apology in place of an answer",
    advice: "The agent could not answer, so the visitor got an apology.",
  },
  loop: {
    tag: "Agent went quiet",
    call: "may be a machine",
    advice: "The same message keeps coming, or too many do. If it is a person, reply or release it to the agent.",
  },
  paused: {
    tag: "Channel paused",
    call: "cannot be written to",
    advice: "A message waits because the channel's account or token must be fixed. Tell your developer.",
  },
  delayed: {
    tag: "Delayed",
    call: "has waited ten minutes",
    advice: "Nothing has reached the visitor for ten minutes. Tell your developer.",
  },
};

/** @param {HTMLElement} element @param {Snapshot} state @param {Act} act */
export function drawNeeds(element, state, act) {
  const advice = state.needs.flatMap((need) => NEEDS[need].advice ?? []);
  if (state.closed && state.unanswered) advice.push("The visitor asked for a person, and none came.");
  const dismiss = () => act(`${conversationPath(state.id)}/dismiss`);
  const awaited = state.handoff === "waiting" && !state.closed;
  fill(
    element,
    ...state.unknown_writes.map((write) => unknownWrite(write, act)),
    advice.length > 0 && h("div", "need", h("p", {}, advice.join(" ")), !awaited && button("Dismiss", dismiss)),
  );
  element.hidden = !element.hasChildNodes();
}

/** @param {UnknownWrite} write @param {Act} act */
function unknownWrite({ id, tool, arguments: given, at }, act) {
  const shown = (/** @type {unknown} */ value) => (typeof value === "string" ? value : JSON.stringify(value));
  const details = Object.entries(given).map(([name, value]) => `${words(name)}: ${shown(value)}`);
  const settle = (/** @type {string} */ text, /** @type {boolean} */ ran) => {
    const warning = "The visitor can then ask for it again. They are not told, so write to them as well.";
    const content = h("div", {}, facts([["Reference", h("span", "id", id)]]), h("p", {}, warning));
    return button(
      text,
      async () => (await dialog(`${text}?`, content, "Record it")) && act(`/writes/${id}/settle`, { ran }),
    );
  };
  return h(
    "div",
    "need",
    h(
      "p",
      {},
      h("strong", {}, `${words(tool)} may or may not have gone through. `),
      h("bdi", {}, [...details, moment(at)].join(" · ")),
      ". Look it up in your own system. Until then it cannot be repeated.",
    ),
    h("div", "buttons", settle("It went through", true), settle("It did not go through", false)),
  );
}
