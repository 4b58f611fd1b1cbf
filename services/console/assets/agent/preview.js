// Talking to the preview version as a visitor, with the thread as staff see it.
/** @import { View } from "../core/types" */
/** @import { OwnCard, Status, Transcript } from "./types" */
import { get, paced, post, session } from "../core/api.js";
import { fill, h, sync } from "../core/dom.js";
import { button, complain, empty, field, once } from "../core/parts.js";
import { ThreadPane } from "../inbox/thread.js";

const GAP_MS = 150;
const MESSAGE_CHARS_MAX = 8000;

/** @returns {View} */
export function openPreview() {
  const [stage, choices, lead] = [h("div", "rehearsal"), h("div", "buttons"), h("p", "quiet")];
  const text = h("input", { required: true, maxlength: MESSAGE_CHARS_MAX, autocomplete: "off", dir: "auto" });
  const phone = h("input", { type: "tel", autocomplete: "off" });
  /** @type {{ id: string, pane: ThreadPane } | undefined} */
  let open;

  const say = async (/** @type {string} */ words, /** @type {string | undefined} */ choice = undefined) => {
    const id = crypto.getRandomValues(new Uint32Array(4)).join("-");
    await post("/preview/messages", { id, text: words, choice, phone: phone.value || undefined });
    refresh();
  };
  const load = async () => {
    /** @type {Transcript} */
    const { conversation: id } = await get("/preview/transcript");
    if (!id) {
      open = undefined;
      fill(choices);
      return fill(stage, empty("eye", "Write as a visitor would", "Nothing here is sent to anyone, or counted."));
    }
    if (open?.id !== id) {
      open = { id, pane: new ThreadPane(id, `#/all/${id}`, (path) => post(path).finally(refresh)) };
      fill(stage, open.pane.element);
    }
    const thread = await open.pane.read();
    open.pane.show(thread);
    const own = thread.state.approvals.filter(({ by }) => by === "visitor");
    const rows = own.map(({ id, card }) => {
      const { approve, summary } = /** @type {OwnCard} */ (card);
      return { key: id, data: id, draw: () => button(`${approve}: ${summary}`, () => say(approve, `approve:${id}`)) };
    });
    sync(choices, rows);
  };
  const refresh = paced(GAP_MS, () => load().catch(complain));
  const send = async () => {
    const sent = text.value;
    await say(sent);
    if (text.value === sent) text.value = "";
  };
  const form = h(
    "form",
    { class: "form", onsubmit: once(send) },
    field("Your message", text),
    session.role === "developer" && field("As phone number (optional)", phone),
    h("button", "button primary", "Send"),
  );
  const again = button("Start over", () => post("/preview/new").then(refresh));
  const head = h("div", "page-head", h("div", {}, h("h2", {}, "Preview"), lead), again);
  const describe = (/** @type {Status} */ { preview }) =>
    fill(
      lead,
      `You are talking to version ${preview}. Its tools run for real, with the test secrets where those are set.`,
    );
  return {
    element: h("div", "page", head, h("div", "page-body", h("section", "panel stack", stage, choices, form))),
    show() {
      get("/versions").then(describe, complain);
      refresh();
    },
    changed: (id) => (!id || !open || id === open.id) && refresh(),
  };
}
