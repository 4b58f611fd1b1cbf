// Every page of the inbox, in the order of the menu.
/** @import { Page } from "./core/types" */
import { openInbox } from "./inbox/inbox.js";
import { LISTS } from "./inbox/lists.js";
import { openExplain } from "./pages/explain.js";
import { openOverview } from "./pages/overview.js";
import { openStaff } from "./pages/staff.js";

/** @type {Page[]} */
export const PAGES = [
  ...LISTS.map((list) => ({ ...list, group: "Conversations", open: () => openInbox(list) })),
  { path: "overview", title: "Overview", icon: "chart", group: "Operations", open: openOverview },
  { path: "explain", title: "Explain", icon: "question", group: "Operations", open: openExplain },
  { path: "staff", title: "Staff", icon: "people", group: "Operations", role: "developer", open: openStaff },
];
