// The buttons at the foot of the menu.
import { request, session } from "../core/api.js";
import { h } from "../core/dom.js";
import { words } from "../core/format.js";
import { iconButton, once, toast } from "../core/parts.js";
import { showShortcuts } from "./keys.js";

const THEME = "prusik-theme";

export function applyTheme() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
}

/** Switching back to the system's scheme follows the system again. */
function switchTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(THEME) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, next);
  applyTheme();
}

async function askToNotify() {
  const allowed = "Notification" in window && (await Notification.requestPermission()) === "granted";
  toast(
    allowed
      ? "You get a notification when someone waits."
      : "This browser blocks notifications. Allow them in its settings for this site.",
  );
}

async function signOut() {
  await request("DELETE", "/session");
  sessionStorage.clear();
  location.replace(location.pathname);
}

export function account() {
  return h(
    "div",
    "account",
    h("p", {}, h("strong", {}, session.name), h("span", "quiet", words(session.role))),
    iconButton("bell", "Turn on notifications", askToNotify),
    iconButton("theme", "Switch between light and dark", switchTheme),
    iconButton("keys", "Keyboard shortcuts", showShortcuts),
    iconButton("out", "Sign out", once(signOut)),
  );
}
