// The menu, and the page that the address names.
/** @import { Page, Place, View } from "../core/types" */
import { session } from "../core/api.js";
import { fill, h, markCurrent } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { iconButton, toasts } from "../core/parts.js";
import { PAGES } from "../pages.js";
import { watchAttention } from "./attention.js";
import { listenToKeys, showShortcuts } from "./keys.js";
import { follow } from "./live.js";
import { account } from "./settings.js";

export function openShell() {
  const pages = PAGES.filter((page) => page.role !== "developer" || session.role === "developer");
  const { element: menu, links, close } = drawMenu(pages);
  const heading = h("h1", "unseen");
  const main = h("main");
  const banner = h("p", { class: "banner", role: "status" });
  fill(document.body, h("div", "shell", menu, main), banner, toasts);

  /** @type {{ page: Page, view: View } | undefined} */
  let open;
  let urgent = 0;
  const entitle = () => {
    document.title = `${urgent ? `(${urgent}) ` : ""}${open?.page.title} · ${session.business}`;
  };
  const route = () => {
    const place = readPlace();
    const page = pages.find((page) => page.path === place.page) ?? pages[0];
    if (open?.page !== page) {
      open?.view.leave?.();
      open = { page, view: page.open() };
      fill(main, fill(heading, page.title), open.view.element);
    }
    for (const link of links) markCurrent(link.element, link.page === page);
    close();
    entitle();
    open.view.show(place);
  };
  const recount = watchAttention((counts) => {
    for (const { page, badge } of links) {
      const counted = counts[page.path];
      fill(badge, !!counted?.count && `${counted.count}${counted.more ? "+" : ""}`);
      badge.classList.toggle("urgent", !!counted?.urgent);
    }
    urgent = Object.values(counts).reduce((sum, counted) => sum + (counted.urgent ? counted.count : 0), 0);
    menu.classList.toggle("called", urgent > 0);
    entitle();
  });

  addEventListener("hashchange", route);
  route();
  recount();
  follow(({ connected, conversation }) => {
    fill(banner, !connected && "Connection lost. Trying again…");
    if (!connected) return;
    recount();
    open?.view.changed?.(conversation);
  });
  const jumps = Object.fromEntries(links.map((link, index) => [index + 1, () => link.element.click()]));
  listenToKeys(() => ({ ...jumps, "?": showShortcuts, ...open?.view.keys?.() }));
}

/** @returns {Place} */
function readPlace() {
  const [path, query] = location.hash.slice("#/".length).split("?");
  const [page, ...rest] = path.split("/");
  return { page, rest, query: new URLSearchParams(query) };
}

/** @param {Page[]} pages */
function drawMenu(pages) {
  const links = pages.map((page) => {
    const badge = h("span", "badge");
    const element = h("a", { href: `#/${page.path}` }, icon(page.icon), h("span", {}, page.title), " ", badge);
    return { page, badge, element };
  });
  const groups = [...new Set(pages.map((page) => page.group))].flatMap((group) => [
    h("p", "eyebrow", group),
    ...links.filter((link) => link.page.group === group).map((link) => link.element),
  ]);
  const expand = (/** @type {boolean} */ expanded) => toggle.setAttribute("aria-expanded", String(expanded));
  const toggle = iconButton("menu", "Menu", () => expand(toggle.getAttribute("aria-expanded") !== "true"));
  const logo = h("img", { src: "/inbox/assets/icon.svg", alt: "", width: 28, height: 28 });
  const element = h(
    "header",
    "menu",
    h("div", "brand", logo, h("strong", {}, session.business), toggle),
    h("div", "drawer", h("nav", { "aria-label": "Pages", onclick: () => expand(false) }, ...groups), account()),
  );
  return { element, links, close: () => expand(false) };
}
