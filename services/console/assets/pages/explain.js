// From a complaint to the decisions behind it. The address holds the question, so it can be shared.
/** @import { Finding, View } from "../core/types" */
import { latestOnly, query, request, session } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, date, fromWallClock, moment, seconds, words } from "../core/format.js";
import { cause, empty, field, tag } from "../core/parts.js";
import { remedy } from "../replay/panels.js";

const ROUTINE = ["passed", "allowed", "from_tool", "ran", "approved", "skipped"];

/** @returns {View} */
export function openExplain() {
  const inputs = {
    text: h("input", { type: "search", placeholder: "Words, a link or an id" }),
    contact: h("input", { placeholder: "Phone number or id" }),
    time: h("input", { type: "datetime-local" }),
  };
  const results = h("div", "findings");
  const status = h("p", { class: "quiet", role: "status" });
  const latest = latestOnly();
  const search = async () => {
    const asked = { text: inputs.text.value, contact: inputs.contact.value, time: inputs.time.value };
    history.replaceState(null, "", `#/explain${query(asked)}`);
    fill(status, "Searching…");
    try {
      const question = query({ text: asked.text, contact: asked.contact, around: fromWallClock(asked.time) });
      const response = await request("GET", `/explain${question}`, undefined, latest());
      /** @type {Finding[]} */
      const findings = (await response.json()).reverse();
      const since = Number(response.headers.get("prusik-searched-since"));
      const cut = since ? ` Nothing before ${moment(since)} was searched: give a time or a contact to look there.` : "";
      fill(status, `${count(findings.length, "finding")}, newest first.${cut}`);
      const nothing = empty("search", "Nothing found", "Try fewer words, or only the time or the contact.");
      fill(results, ...(findings.length ? findings.map(drawFinding) : [nothing]));
    } catch (error) {
      if (cause(error)) fill(status, h("span", "problem", cause(error)));
    }
  };
  const submit = (/** @type {Event} */ event) => {
    event.preventDefault();
    search();
  };
  const form = h(
    "form",
    { class: "panel form", onsubmit: submit },
    field("What was said", inputs.text),
    field("Contact", inputs.contact),
    field(`Around (${session.timezone})`, inputs.time),
    h("button", "button primary", "Explain"),
  );
  const lead = "Start from what someone reported, and see what the engine decided, why, and what to change.";
  const head = h("div", "page-head", h("div", {}, h("h2", {}, "Explain"), h("p", "quiet", lead)));
  return {
    element: h("div", "page", head, h("div", "page-body", form, status, results)),
    show(place) {
      for (const [name, input] of Object.entries(inputs)) input.value = place.query.get(name) ?? "";
      search();
    },
    keys: () => ({ "/": () => inputs.text.focus() }),
    leave: latest,
  };
}

/** @param {Finding} finding */
function drawFinding({ conversation, seq, at, safeguard, rule, reason, text, category, workspace, remedy: change }) {
  const head = h(
    "div",
    "finding-head",
    tag(`${words(safeguard)}: ${words(rule).toLowerCase()}`, ROUTINE.includes(rule) ? "good" : "bad"),
    category && tag(category),
    h("span", "quiet", `${date(at)}, ${seconds(at)} · workspace `, h("span", "id", workspace)),
    h("a", { href: `#/all/${conversation}/replay?at=${seq}` }, `Replay event ${seq}`),
  );
  const judged = !!text && h("div", "exhibit", h("p", { class: "words", dir: "auto" }, text));
  return h("article", "panel finding", head, h("p", {}, reason), judged, remedy(change));
}
