// The menu, and the page that the address names.
import type { FunctionComponent } from "preact";
import { useLayoutEffect, useState } from "preact/hooks";
import { fitToViewport } from "../../shared/scrolling";
import { Cases } from "../agent/cases";
import { resumeGate } from "../agent/gate";
import { Knowledge } from "../agent/knowledge";
import { Preview } from "../agent/preview";
import { Versions } from "../agent/versions";
import { Inbox } from "../conversations/inbox";
import { LISTS } from "../conversations/lists";
import { resumeSending } from "../conversations/outgoing";
import { Dialogs } from "../core/dialogs";
import { Icon, type IconName } from "../core/icons";
import { type Phrase, t } from "../core/language";
import { Toasts } from "../core/notices";
import { IconButton } from "../core/parts";
import { place, useKeys } from "../core/place";
import { may, type Role, session } from "../core/session";
import { Explain } from "../reports/explain";
import { Overview } from "../reports/overview";
import { SavedReplies } from "../staff/saved-replies";
import { Staff } from "../staff/staff";
import { Account, showShortcuts } from "./account";
import { counts, watchAttention } from "./attention";
import { connected, follow } from "./stream";

type Page = { path: string; title: Phrase; icon: IconName; group: Phrase; role: Role; View: FunctionComponent };

/** In the order of the menu. */
const PAGES: Page[] = [
  ...LISTS.map((list): Page => ({ ...list, group: "Conversations", role: "agent", View: () => <Inbox list={list} /> })),
  { path: "overview", title: "Overview", icon: "chart", group: "Operations", role: "supervisor", View: Overview },
  { path: "explain", title: "Explain", icon: "question", group: "Operations", role: "agent", View: Explain },
  {
    path: "replies",
    title: "Saved replies",
    icon: "note",
    group: "Operations",
    role: "supervisor",
    View: SavedReplies,
  },
  { path: "staff", title: "Staff", icon: "people", group: "Operations", role: "developer", View: Staff },
  { path: "preview", title: "Preview", icon: "eye", group: "Agent", role: "supervisor", View: Preview },
  { path: "flags", title: "Flags", icon: "flag", group: "Agent", role: "agent", View: Cases },
  { path: "knowledge", title: "Knowledge", icon: "book", group: "Agent", role: "agent", View: Knowledge },
  { path: "versions", title: "Versions", icon: "layers", group: "Agent", role: "supervisor", View: Versions },
];

export function startShell(): void {
  fitToViewport(document.documentElement);
  watchAttention();
  follow();
  resumeSending();
  resumeGate();
}

export function Shell() {
  const pages = PAGES.filter((page) => may(page.role));
  const page = pages.find(({ path }) => path === place.value.page) ?? pages[0];
  const jumps = pages.slice(0, 9).map(({ path }, index) => [index + 1, () => location.assign(`#/${path}`)]);
  useKeys({ ...Object.fromEntries(jumps), "?": showShortcuts });
  return (
    <>
      <div class="shell">
        <Menu pages={pages} current={page} />
        <main>
          <h1 class="unseen">{t(page.title)}</h1>
          <page.View key={page.path} />
        </main>
      </div>
      <p class="banner" role="status">
        {!connected.value && t("Connection lost. Trying again…")}
      </p>
      <Toasts />
      <Dialogs />
    </>
  );
}

function Menu({ pages, current }: { pages: Page[]; current: Page }) {
  const [expanded, expand] = useState(false);
  const urgent = counts.value.urgent;
  useLayoutEffect(() => expand(false), [place.value]);
  useLayoutEffect(() => {
    document.title = `${urgent ? `(${urgent}) ` : ""}${t(current.title)} · ${session.business}`;
  }, [urgent, current]);
  const link = (page: Page) => {
    const badge = counts.value.lists[page.path];
    return (
      <a key={page.path} href={`#/${page.path}`} aria-current={page === current ? "page" : undefined}>
        <Icon name={page.icon} />
        <span>{t(page.title)}</span> <span class={`badge ${badge?.urgent ? "urgent" : ""}`}>{badge?.text}</span>
      </a>
    );
  };
  return (
    <header class={`menu ${urgent ? "called" : ""}`}>
      <div class="brand">
        <img src="/inbox/assets/icon.svg" alt="" width={28} height={28} />
        <strong>{session.business}</strong>
        <IconButton icon="menu" label={t("Menu")} expanded={expanded} work={() => expand(!expanded)} />
      </div>
      <div class="drawer">
        <nav aria-label={t("Pages")} onClick={() => expand(false)}>
          {[...new Set(pages.map((page) => page.group))].map((group) => (
            <div key={group}>
              <p class="eyebrow">{t(group)}</p>
              {pages.filter((page) => page.group === group).map(link)}
            </div>
          ))}
        </nav>
        <Account />
      </div>
    </header>
  );
}
