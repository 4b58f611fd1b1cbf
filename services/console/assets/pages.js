// Every page of the inbox, in the order of the menu.
/** @import { Page } from "./core/types" */
import { openCases } from "./agent/cases.js";
import { openPreview } from "./agent/preview.js";
import { openVersions } from "./agent/versions.js";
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
  { path: "preview", title: "Preview", icon: "eye", group: "Agent", open: openPreview },
  { path: "flags", title: "Flags", icon: "flag", group: "Agent", open: openCases },
  { path: "versions", title: "Versions", icon: "layers", group: "Agent", open: openVersions },
];
