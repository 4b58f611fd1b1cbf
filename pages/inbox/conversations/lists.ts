import type { Query } from "../../shared/types";
import type { Snapshot } from "../core/format";
import type { IconName } from "../core/icons";
import type { Phrase } from "../core/language";
import { place } from "../core/place";
import { may, session } from "../core/session";
import { NEEDS } from "./need-words";
import { isUnread, wasSeen } from "./unread";

export type List = {
  path: string;
  title: Phrase;
  icon: IconName;
  /** A title and a line, for when it holds nothing. */
  empty: [Phrase, Phrase];
  filter(): Query<"/conversations">;
  /** What the filter cannot say. */
  keeps(state: Snapshot): boolean;
  /** What is worth a notification. A list that has this is counted in the menu. */
  calls?(state: Snapshot): { id: string; text: Phrase }[];
};

export const staffApprovals = (state: Snapshot) => state.approvals.filter((approval) => approval.by === "staff");

const isInSight = (state: Snapshot) => place.value.rest[0] === state.id && !document.hidden;

export const LISTS: List[] = [
  {
    path: "waiting",
    title: "Waiting",
    icon: "clock",
    empty: ["Nobody is waiting", "Visitors who ask for a person, or are left without an answer, appear here at once."],
    filter: () => ({ needs_person: true }),
    keeps: () => true,
    calls: (state) => state.needs.slice(0, 1).map((need) => ({ id: `${state.id} ${need}`, text: NEEDS[need].call })),
  },
  {
    path: "mine",
    title: "Mine",
    icon: "person",
    empty: ["Nothing is yours", "A conversation stays here from when you take it over until you release it."],
    filter: () => ({ owner: session.name }),
    keeps: () => true,
    calls: (state) =>
      isUnread(state) && !isInSight(state)
        ? [{ id: `${state.id} ${state.visitor_messages}`, text: wasSeen(state) ? "wrote to you" : "is now with you" }]
        : [],
  },
  {
    path: "approvals",
    title: "Approvals",
    icon: "approve",
    empty: ["Nothing to approve", "Changes that need your word wait here. None runs without it."],
    filter: () => ({ approvals: true }),
    keeps: (state) => staffApprovals(state).length > 0,
    calls: (state) =>
      may("supervisor") ? staffApprovals(state).map(({ id }) => ({ id, text: "needs an approval" })) : [],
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
