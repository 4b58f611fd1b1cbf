// One conversation: its heading and actions, above its thread or its replay.
/** @import { Snapshot, View } from "../core/types" */
import { conversationPath, newKey, paced, post, Refusal, session } from "../core/api.js";
import { fill, h, markCurrent, sync } from "../core/dom.js";
import { channelName, visitorName } from "../core/format.js";
import { icon } from "../core/icons.js";
import { button, cause, dialog, empty, once, tag } from "../core/parts.js";
import { ReplayPane } from "../replay/replay.js";
import { Composer } from "./composer.js";
import { drawNeeds } from "./needs.js";
import { avatar, optOut, standing } from "./summary.js";
import { ThreadPane } from "./thread.js";

const GAP_MS = 120;

/** @param {string} id @param {string} listHref @returns {View} */
export function openConversation(id, listHref) {
  const [path, href] = [conversationPath(id), `${listHref}/${id}`];
  const view = newKey();
  // A button that is pressed again, with nothing new on the screen, means the same act.
  /** @param {string} target @param {unknown} [body] @param {string} [key] */
  const act = (target, body, key = `${view} ${state?.seq} ${target}`) => post(target, body, key).finally(refresh);
  const thread = new ThreadPane(id, href, act);
  const composer = new Composer(id, (kind, text, key) =>
    act(`${path}/${kind}`, { text }, key).then(() => thread.toEnd()),
  );
  const needs = h("div", { class: "needs", role: "group", "aria-label": "Needs a person", hidden: true });
  const [who, actions, body] = [h("div", "who"), h("div", "buttons"), h("div", "conversation-body")];
  const tabs = [h("a", { href }, "Thread"), h("a", { href: `${href}/replay` }, "Replay")];
  const back = h("a", { href: listHref, class: "icon-button back", "aria-label": "Back to the list" }, icon("left"));
  const head = h(
    "div",
    "conversation-head",
    back,
    who,
    h("nav", { class: "tabs", "aria-label": "Views" }, ...tabs),
    actions,
  );
  /** @type {ReplayPane | undefined} */
  let replay;
  /** @type {Snapshot | undefined} */
  let state;
  let gone = false;

  const refresh = paced(GAP_MS, async () => {
    try {
      const shown = gone ? undefined : await thread.read();
      if (!shown || shown.state.seq === state?.seq) return;
      state = shown.state;
      if (body.querySelector(":scope > .empty")) fill(body, ...content());
      drawHeading(who, state);
      drawActions(actions, state, (action) => act(`${path}/${action}`));
      drawNeeds(needs, state, act);
      composer.show(state);
      thread.show(shown);
      replay?.load();
    } catch (error) {
      // What is on the screen stays through a passing fault.
      if (state && !(error instanceof Refusal && error.status === 404)) return;
      fill(body, empty("question", "This conversation cannot be shown", cause(error)));
    }
  });
  const content = () => (replay ? [replay.element] : [thread.element, needs, composer.element]);
  const [takeOver, release] = ["takeover", "release"].map((action) => once(() => act(`${path}/${action}`)));
  refresh();
  return {
    element: h("section", { class: "conversation", "aria-label": "Conversation" }, head, body),
    show({ rest, query }) {
      replay?.stop();
      replay = rest[1] === "replay" ? new ReplayPane(id, `${href}/replay`, Number(query.get("at"))) : undefined;
      markCurrent(tabs[0], !replay);
      markCurrent(tabs[1], !!replay);
      fill(body, ...content());
      thread.toEnd();
    },
    changed: refresh,
    keys: () => ({
      p: () => tabs[replay ? 0 : 1].click(),
      "Alt+KeyT": takeOver,
      "Alt+KeyR": release,
      ...(replay?.keys() ?? { r: () => composer.focus("reply"), n: () => composer.focus("notes") }),
    }),
    leave() {
      gone = true;
      replay?.stop();
    },
  };
}

/** @param {HTMLElement} element @param {Snapshot} state */
function drawHeading(element, state) {
  const name = visitorName(state);
  const known = [channelName(state.channel), state.phone, state.subject && `signed in as ${state.subject}`];
  const line = [...known, state.env === "preview" && "preview"].filter((part) => part && part !== name).join(" · ");
  fill(
    element,
    avatar(state),
    h("div", "title", h("h2", {}, h("bdi", {}, name)), standing(state) ?? tag(`With ${session.agent}`), optOut(state)),
    h("p", "quiet", line, " · ", h("span", "id", state.id)),
  );
}

/** @param {HTMLElement} element @param {Snapshot} state @param {(action: string) => Promise<unknown>} act */
function drawActions(element, state, act) {
  const warning =
    "Requests that wait for approval are cancelled. The visitor's next message starts a new conversation.";
  const close = async () => (await dialog("Close this conversation?", h("p", {}, warning), "Close it")) && act("close");
  const mine = state.handoff === "human" && state.owner === session.name;
  const quiet = state.needs.includes("loop");
  const choices = [
    { text: "Take over", work: () => act("takeover"), shown: !mine, kind: state.unanswered ? "primary" : "" },
    {
      text: "Release",
      work: () => act("release"),
      shown: state.handoff !== "agent" || state.unanswered || quiet,
      kind: "",
    },
    { text: "Close", work: close, shown: true, kind: "plain" },
  ];
  const offered = state.closed ? [] : choices.filter((choice) => choice.shown);
  sync(
    element,
    offered.map(({ text, work, kind }) => ({ key: text, data: kind, draw: () => button(text, work, kind) })),
  );
}
