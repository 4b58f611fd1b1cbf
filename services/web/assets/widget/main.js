/** @import { Settings } from "./types.js" */
import { fill, labelsFor } from "./labels.js";
import { applyTheme } from "./theme.js";
import { Widget } from "./widget.js";

/** @param {Settings} settings */
export function start(settings) {
  const script = document.currentScript;
  if (!(script instanceof HTMLScriptElement)) {
    console.error('Prusik: load widget.js with a plain script tag, without type="module".');
  } else if (document.readyState === "loading") {
    document.addEventListener("DOMContentLoaded", () => mount(settings, script));
  } else {
    mount(settings, script);
  }
}

/**
 * @param {Settings} settings
 * @param {HTMLScriptElement} script
 */
function mount(settings, { src, dataset }) {
  // A tag manager may add the script twice.
  if (window.Prusik) return;
  const { language, labels } = labelsFor(dataset.language ?? settings.language);
  const isPage = dataset.mode === "page";
  const widget = new Widget(settings, labels, src, isPage);
  widget.node.lang = language;
  widget.node.classList.toggle("left", dataset.side === "left");
  applyTheme(widget.node, settings.accent, dataset.theme);
  // The site's keyboard shortcuts cannot see that the visitor is typing in a field.
  for (const name of ["keydown", "keyup", "keypress"]) {
    widget.node.addEventListener(name, (event) => event.stopPropagation());
  }

  const host = document.createElement("prusik-chat");
  const shadow = host.attachShadow({ mode: "open" });
  // Unlike a style element, a constructed sheet needs nothing from the page's content policy.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(settings.styles);
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(widget.node);
  document.body.append(host);
  if (isPage) {
    document.title = fill(labels.open, settings.business);
    document.documentElement.lang = language;
  }

  const { identity } = widget.session;
  window.Prusik = {
    open: () => widget.popup?.open(),
    close: () => widget.popup?.close(),
    async signIn(getToken) {
      identity.use(getToken);
      await identity.check();
    },
    signOut: () => identity.signOut(),
  };
  // First, so that a listener can say who is signed in before any history loads.
  dispatchEvent(new Event("prusik:ready"));
  widget.begin();
}
