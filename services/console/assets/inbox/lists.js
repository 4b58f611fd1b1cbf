/** @import { Snapshot } from "../core/types" */
import { session } from "../core/api.js";
import { NEEDS } from "./needs.js";

/**
 * @typedef {object} List
 * @property {string} path
 * @property {string} title
 * @property {string} icon
 * @property {[string, string]} empty A title and a line, for when it holds nothing.
 * @property {() => Record<string, unknown>} filter
 * @property {(state: Snapshot) => boolean} keeps What the filter cannot say.
 * @property {boolean} [counted] The menu shows its length.
 * @property {(state: Snapshot) => { id: string, text: string }[]} [calls] What is worth a notification.
 */

/** @param {Snapshot} state */
export const staffApprovals = (state) => state.approvals.filter((approval) => approval.by === "staff");

/** @type {List[]} */
export const LISTS = [
  {
    path: "waiting",
    title: "Waiting",
    icon: "clock",
    empty: ["Nobody is waiting", "Visitors who ask for a person, or are left without an answer, appear here at once."],
    filter: () => ({ needs_person: true }),
    keeps: () => true,
    counted: true,
    calls: (state) => state.needs.slice(0, 1).map((need) => ({ id: `${state.id} ${need}`, text: NEEDS[need].call })),
  },
  {
    path: "mine",
    title: "Mine",
    icon: "person",
    empty: ["Nothing is yours", "A conversation stays here from when you take it over until you release it."],
    filter: () => ({ owner: session.name }),
    keeps: () => true,
    counted: true,
  },
  {
    path: "approvals",
    title: "Approvals",
    icon: "approve",
    empty: ["Nothing to approve", "Changes that need your word wait here. None runs without it."],
    filter: () => ({ approvals: true }),
    keeps: (state) => staffApprovals(state).length > 0,
    counted: true,
    calls: (state) => staffApprovals(state).map(({ id }) => ({ id, text: "needs an approval" })),
  },
  {
    path: "blocked",
    title: "Blocked",
    icon: "shield",
    empty: ["Nothing was blocked", "Conversations in which a safeguard stopped something appear here."],
    filter: () => ({ blocked: true }),
    keeps: () => true,
  },
  {
    path: "all",
    title: "All",
    icon: "tray",
    empty: ["No conversations yet", "They appear here as visitors write."],
    filter: () => ({}),
    keeps: () => true,
  },
];
