/** @import { Labels } from "./labels.js" */
/** @import { Panel } from "./panel.js" */
import { button, element, icon } from "./dom.js";
import { fill } from "./labels.js";

/** As in the stylesheet. */
const SMALL_SCREEN = "(max-width: 520px), (max-height: 480px)";

/** The button in the corner of a site, and the window that it opens. */
export class Popup {
  #small = matchMedia(SMALL_SCREEN);
  #badge = element("span", { class: "badge", hidden: "" });
  #name;
  #labels;
  #panel;
  #toggled;

  /**
   * @param {Panel} panel
   * @param {string} business
   * @param {Labels} labels
   * @param {(open: boolean) => void} toggled
   */
  constructor(panel, business, labels, toggled) {
    this.#name = fill(labels.open, business);
    this.#labels = labels;
    this.#panel = panel;
    this.#toggled = toggled;
    this.dialog = element("dialog", { id: "chat", "aria-label": this.#name }, panel.node);
    this.launcher = button("launcher", icon("chat"), () => (this.dialog.open ? this.close() : this.open()));
    this.launcher.append(icon("down"), this.#badge);
    this.launcher.setAttribute("aria-controls", "chat");
    this.launcher.setAttribute("aria-expanded", "false");
    this.showUnread(0);

    this.dialog.addEventListener("close", () => this.#report());
    this.dialog.addEventListener("keydown", (event) => {
      if (event.key === "Escape" && !event.isComposing) this.close();
    });
    this.#small.addEventListener("change", () => {
      if (!this.dialog.open) return;
      this.dialog.close();
      this.open();
    });
    // A phone's keyboard covers the page without resizing it.
    const fit = () => {
      if (visualViewport?.scale !== 1) return;
      this.dialog.style.setProperty("--visible-height", `${visualViewport.height}px`);
      this.dialog.style.setProperty("--visible-top", `${visualViewport.offsetTop}px`);
    };
    for (const name of ["resize", "scroll"]) visualViewport?.addEventListener(name, fit);
  }

  /** On a small screen it covers the page, so it is modal there. */
  open() {
    if (!this.dialog.open) this.dialog[this.#small.matches ? "showModal" : "show"]();
    // On a touch screen, focusing the field would raise the keyboard over the conversation.
    if (!matchMedia("(pointer: coarse)").matches) this.#panel.composer.focus();
    this.#report();
  }

  /** Opens it as the last page left it, without taking the focus or covering the page. */
  restore() {
    this.dialog.open = !this.#small.matches;
    this.#report();
  }

  close() {
    if (!this.dialog.open) return;
    this.dialog.close();
    this.#report();
    this.launcher.focus();
  }

  /** @param {number} count */
  showUnread(count) {
    this.#badge.hidden = count === 0;
    this.#badge.textContent = count > 9 ? "9+" : String(count);
    this.launcher.setAttribute("aria-label", this.#name + (count > 0 ? `. ${fill(this.#labels.unread, count)}` : ""));
  }

  #report() {
    this.launcher.setAttribute("aria-expanded", String(this.dialog.open));
    this.#toggled(this.dialog.open);
  }
}
