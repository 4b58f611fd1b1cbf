// What is live and preview, the business description, and the history of both.
/** @import { View } from "../core/types" */
/** @import { FileChange, Release, Status } from "./types" */
import { get, post, request, session } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, moment } from "../core/format.js";
import { button, cause, complain, dialog, facts, field, once, table, tag, toast } from "../core/parts.js";
import { backtestPanel } from "./backtest.js";

const DESCRIPTION_CHARS_MAX = 8000;
const ACTIONS = { push: "Pushed", publish: "Published", rollback: "Rolled back", edit: "Description edited" };
const LEAD = "Visitors talk to the live version. Preview is where a change is tried first.";

/** @returns {View} */
export function openVersions() {
  const [current, history] = [h("div", "stack"), h("div")];
  const text = h("textarea", { required: true, rows: 5, maxlength: DESCRIPTION_CHARS_MAX, dir: "auto" });
  const [ofVersions, ofDescription] = [h("p", { role: "status" }), h("p", { role: "status" })];
  const backtest = backtestPanel();
  /** The description that the editing began from. */
  let seen = "";

  const load = async () => {
    /** @type {Status} */
    const status = await get("/versions");
    if (text.value === seen) text.value = seen = status.description ?? "";
    const rows = status.history.map(historyRow);
    const none = h("p", "quiet", "Nothing has been pushed or published yet.");
    fill(history, rows.length ? table("History", ["When", "What", "Version", "Who", "Files", "Gate"], rows) : none);
    fill(current, summary(status), session.role === "developer" && controls(status, change.bind(null, ofVersions)));
    void backtest.show(status.preview);
  };
  /** A refusal stays on the page, since the gate's can be long. */
  const change = async (/** @type {HTMLElement} */ report, /** @type {() => Promise<Release>} */ work) => {
    fill(report, "Checking…");
    try {
      toast(`Live is now ${(await work()).version}.`);
      fill(report);
    } catch (error) {
      fill(report, h("span", "problem words", cause(error)));
    }
    await load();
  };
  const save = async () => {
    const saved = text.value;
    const response = await request("PUT", "/description", { text: saved, replaces: seen });
    seen = saved;
    return response.json();
  };
  const form = h(
    "form",
    { class: "stack", onsubmit: once(() => change(ofDescription, save)) },
    field("What the agent is told about the business", text),
    h("p", "quiet", "Saving runs every case, and then changes live and preview. Links written here may be sent."),
    h("div", "buttons", h("button", "button primary", "Save description")),
    ofDescription,
  );
  const body = h(
    "div",
    "page-body",
    h("section", "panel", h("h3", {}, "Now"), h("div", "stack", current, ofVersions)),
    backtest.element,
    h("section", "panel", h("h3", {}, "Business description"), form),
    h("section", "panel", h("h3", {}, "History"), history),
  );
  const head = h("div", "page-head", h("div", {}, h("h2", {}, "Versions"), h("p", "quiet", LEAD)));
  return { element: h("div", "page", head, body), show: () => load().catch(complain) };
}

/** @param {FileChange[]} changes */
const files = (changes) =>
  changes.map(({ path, change }) => (change === "changed" ? path : `${path} (${change})`)).join(", ");

/** @param {Status} status */
function summary({ live, live_follows_folder, preview, unpublished }) {
  const version = (/** @type {string} */ id, /** @type {string} */ remark) =>
    h("span", {}, h("span", "id", id), " ", h("span", "quiet", remark));
  return facts([
    ["Live", version(live, live_follows_folder ? "follows the workspace folder until the first publish or edit" : "")],
    ["Preview", version(preview, unpublished.length ? `differs in ${files(unpublished)}` : "same as live")],
  ]);
}

/** @param {Status} status @param {(work: () => Promise<Release>) => Promise<void>} change */
function controls({ live, live_follows_folder, preview, previous }, change) {
  const publish = () => change(() => post("/versions/publish", { version: preview }));
  const rollBack = async () => {
    const warning = h("p", {}, `Visitors talk to ${previous} from their next message. No case is run.`);
    if (await dialog("Roll back?", warning, "Roll back"))
      await change(() => post("/versions/rollback", { from: live }));
  };
  return h(
    "div",
    "buttons",
    (live_follows_folder || preview !== live) && button("Publish preview", publish, "primary"),
    previous && button(`Roll back to ${previous}`, rollBack),
  );
}

/** @param {Release} release */
function historyRow({ at, action, version, by, changes, forced, gate }) {
  const past = gate?.overridden.length ? ` past ${gate.overridden.join(", ")}` : "";
  const overrode = action === "push" ? "Overwrote the description" : `Forced${past}`;
  const unmet = gate?.unmet.length ? `, ${gate.unmet.length} not` : "";
  const outcome = forced ? tag(overrode, "warn") : gate && `${count(gate.passed, "case")} passed${unmet}`;
  return [moment(at), ACTIONS[action], h("span", "id", version), `${by.name} (${by.via})`, files(changes), outcome];
}
