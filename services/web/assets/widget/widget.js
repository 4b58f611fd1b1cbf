/** @import { Labels } from "./labels.js" */
/** @import { Item, Outgoing, Settings } from "./types.js" */
import { Api } from "./api.js";
import { element } from "./dom.js";
import { Panel } from "./panel.js";
import { Popup } from "./popup.js";
import { Session } from "./session.js";
import { Store } from "./store.js";

const ANNOUNCEMENT_KEPT_MS = 10_000;

/** Joins the session to the screen. */
export class Widget {
  #announcer = element("div", { class: "unseen", "aria-live": "polite" });
  #unread = 0;
  #newestAt = 0;
  #failures = 0;
  /** @type {Store<{ open: boolean }>} */
  #tab;
  #labels;
  #panel;

  /**
   * @param {Settings} settings
   * @param {Labels} labels
   * @param {string} script
   * @param {boolean} isPage
   */
  constructor(settings, labels, script, isPage) {
    const name = `prusik:${settings.workspace}`;
    this.#labels = labels;
    this.#tab = new Store("sessionStorage", `${name}:tab`);
    const panel = new Panel(settings, labels, {
      send: (draft) => this.session.outbox.add(draft),
      retry: (id) => this.session.outbox.retry(id),
      discard: (id) => this.session.outbox.remove((message) => message.id === id),
      listFiles: () => this.session.listFiles(),
      readFile: (path) => this.session.readFile(path),
      startOver: () => this.session.startOver(),
      close: isPage ? undefined : () => this.popup?.close(),
    });
    this.#panel = panel;
    panel.node.append(this.#announcer);
    /** @type {Popup | undefined} */
    this.popup = isPage ? undefined : new Popup(panel, settings.business, labels, (open) => this.#toggled(open));
    /** @type {Session} */
    this.session = new Session(new Api(script), name, {
      reset: () => {
        panel.reset();
        this.#newestAt = 0;
        this.#announcer.replaceChildren();
        this.#setUnread(0);
      },
      item: (item, live) => this.#add(item, live),
      presence: (presence) => panel.showPresence(presence),
      outbox: (messages) => this.#showPending(messages),
      connection: (connection) => panel.showConnection(connection),
      filesRefused: () => panel.composer.complain(labels.noFiles),
      takeDraft: () => panel.composer.take(),
      putDraft: (draft) => panel.composer.put(draft),
    });
    const parts = this.popup ? [this.popup.launcher, this.popup.dialog] : [element("main", {}, panel.node)];
    this.node = element("div", { class: "root" }, ...parts);
  }

  /** For once it is in the document. */
  begin() {
    if (this.#tab.get().open) this.popup?.restore();
    else this.session.watch(!this.popup);
    if (!this.popup) this.#panel.composer.focus();
    // Messages that the last page could not send are shown only to the person who wrote them.
    if (this.session.outbox.messages.length > 0) this.session.identity.check();
  }

  /** @param {boolean} open */
  #toggled(open) {
    if (open) this.#tab.set({ open });
    else this.#tab.clear();
    if (open) this.#markSeen();
    this.session.watch(open);
  }

  /**
   * @param {Item} item
   * @param {boolean} live
   */
  #add(item, live) {
    const words = this.#panel.add(item);
    if (live && words) this.#announce(words);
    this.#newestAt = item.at;
    const isNews =
      (item.type === "reply" || item.type === "card") && item.at > (this.session.identity.saved.get().seenAt ?? 0);
    if (!isNews || !this.popup) return;
    if (this.popup.dialog.open) this.#markSeen();
    else this.#setUnread(this.#unread + 1);
  }

  /** @param {Outgoing[]} messages */
  #showPending(messages) {
    this.#panel.thread.showPending(messages);
    const failures = messages.filter(({ state }) => state === "failed" || state === "refused").length;
    if (failures > this.#failures) this.#announce(this.#labels.notSent);
    this.#failures = failures;
  }

  #markSeen() {
    const { saved } = this.session.identity;
    const { key, seenAt = 0 } = saved.get();
    if (key && this.#newestAt > seenAt) saved.set({ seenAt: this.#newestAt });
    this.#setUnread(0);
  }

  /** @param {number} count */
  #setUnread(count) {
    this.#unread = count;
    this.popup?.showUnread(count);
  }

  /** @param {string} words */
  #announce(words) {
    const line = this.#announcer.appendChild(element("p", {}, words));
    setTimeout(() => line.remove(), ANNOUNCEMENT_KEPT_MS);
  }
}
