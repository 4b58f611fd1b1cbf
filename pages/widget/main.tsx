import { createRef, render } from "preact";
import { Api } from "./api";
import { Chat } from "./chat";
import frame from "./frame.css";
import { fill, labelsFor } from "./labels";
import messages from "./messages.css";
import { Panel } from "./panel";
import { popupOf } from "./popup";
import { countInTitle, stayInBody } from "./site";
import terminal from "./terminal.css";
import { applyTheme } from "./theme";
import type { Settings } from "./types";

export function start(settings: Settings): void {
  const script = document.currentScript;
  if (!(script instanceof HTMLScriptElement)) {
    console.error('Prusik: load widget.js with a plain script tag, without type="module".');
  } else if (document.readyState === "loading") {
    document.addEventListener("DOMContentLoaded", () => mount(settings, script));
  } else {
    mount(settings, script);
  }
}

function mount(settings: Settings, { src, dataset }: HTMLScriptElement) {
  // A tag manager may add the script twice.
  if (window.Prusik) return;
  const { language, labels } = labelsFor(dataset.language ?? settings.language);
  const chat = new Chat(settings, labels, language, new Api(src));
  const popup = dataset.mode === "page" ? undefined : popupOf(chat);

  const root = Object.assign(document.createElement("div"), { className: "root", lang: language });
  root.classList.toggle("left", dataset.side === "left");
  applyTheme(root, settings.accent, dataset.theme);
  // The site's keyboard shortcuts cannot see that the visitor is typing in a field.
  for (const name of ["keydown", "keyup", "keypress"]) root.addEventListener(name, (event) => event.stopPropagation());

  const host = document.createElement("prusik-chat");
  const shadow = host.attachShadow({ mode: "open" });
  // Unlike a style element, a constructed sheet needs nothing from the page's content policy.
  const sheet = new CSSStyleSheet();
  sheet.replaceSync(frame + messages + terminal);
  shadow.adoptedStyleSheets = [sheet];
  shadow.append(root);
  const field = createRef<HTMLTextAreaElement>();
  const page = (
    <main>
      <Panel chat={chat} field={field} />
    </main>
  );
  render(popup ? <popup.View /> : page, root);
  stayInBody(host, () => {
    popup?.restore();
    chat.jumps.value++;
  });

  const { identity } = chat.session;
  window.Prusik = {
    open: () => popup?.open(),
    close: () => popup?.close(),
    async signIn(getToken) {
      identity.use(getToken);
      await identity.check();
    },
    signOut: () => identity.signOut(),
  };
  // First, so that a listener can say who is signed in before any history loads.
  dispatchEvent(new Event("prusik:ready"));
  if (popup) {
    popup.fit();
    if (!chat.open.value) popup.restore();
  } else {
    document.title = fill(labels.open, settings.business);
    document.documentElement.lang = language;
    chat.open.value = true;
    field.current?.focus();
  }
  countInTitle(chat);
  chat.begin();
}
