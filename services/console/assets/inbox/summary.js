// A conversation in a few words, for its row and its heading.
/** @import { Snapshot } from "../core/types" */
import { session } from "../core/api.js";
import { h } from "../core/dom.js";
import { ago, channelName, count, visitorName } from "../core/format.js";
import { icon } from "../core/icons.js";
import { tag } from "../core/parts.js";
import { staffApprovals } from "./lists.js";
import { NEEDS } from "./needs.js";

const HUES = 5;

/** @param {Snapshot} state */
export function avatar(state) {
  const initials = (state.name?.match(/(?<![\p{L}\p{M}])\p{L}/gu) ?? []).slice(0, 2).join("").toUpperCase();
  const hue = Number.parseInt(state.id.slice(-2), 16) % HUES;
  return h("span", { class: `avatar hue-${hue}`, "aria-hidden": "true" }, initials || icon("person"));
}

/** Who answers, unless it is simply the agent. @param {Snapshot} state */
export function standing(state) {
  if (state.closed) return tag(state.unanswered ? "Closed unanswered" : "Closed");
  if (state.handoff === "human") return tag(`With ${state.owner === session.name ? "you" : state.owner}`, "good");
  return state.unanswered ? tag(state.handoff === "waiting" ? "Waiting" : "Unanswered", "warn") : undefined;
}

/** @param {Snapshot} state */
export const optOut = (state) => !!state.opted_out && tag(state.opted_out === "all" ? "Opted out" : "No marketing");

/** @param {Snapshot} state @param {string} href */
export function row(state, href) {
  const tags = h(
    "span",
    "tags",
    h("span", "quiet", channelName(state.channel)),
    standing(state),
    ...state.needs.filter((need) => need !== "requested").map((need) => tag(NEEDS[need].tag, "warn")),
    optOut(state),
    staffApprovals(state).length > 0 && tag("Approval", "warn"),
    state.blocks > 0 && tag(count(state.blocks, "block"), "bad"),
    state.errors > 0 && tag(count(state.errors, "error")),
  );
  const link = h(
    "a",
    { href, class: "row", "data-id": state.id },
    avatar(state),
    h("bdi", "name", visitorName(state)),
    h("span", "when quiet", ago(state.active_at)),
    h("bdi", "preview", state.preview || "No text"),
    tags,
  );
  return h("li", {}, link);
}
