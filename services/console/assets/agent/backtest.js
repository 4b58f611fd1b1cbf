// What the preview's rules would have said of the calls in past conversations.
/** @import { Backtest, RuleTrial } from "./types" */
import { get } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { count, moment, number, words } from "../core/format.js";
import { cause, fold, table } from "../core/parts.js";
import { valuesRead } from "../inbox/rules.js";

const HEADS = ["Rule", "When broken", "Passed", "Would have stopped", "Cannot be judged"];

/** `show` reads the conversations again only for another version. */
export function backtestPanel() {
  const body = h("div", "stack");
  const element = h(
    "section",
    { class: "panel", hidden: true },
    h("h3", {}, "The preview's rules, on past calls"),
    body,
  );
  let shown = "";
  const show = async (/** @type {string} */ version) => {
    if (version === shown) return;
    shown = version;
    element.hidden = false;
    fill(body, h("p", "quiet", "Reading past conversations…"));
    try {
      /** @type {Backtest} */
      const { conversations, rules } = await get(`/versions/${version}/backtest`);
      if (version !== shown) return;
      element.hidden = rules.length === 0;
      const lead = `Tried on ${count(conversations, "conversation")}, with no call to the backend.`;
      const lack =
        rules.some((trial) => trial.unjudged) &&
        " A call cannot be judged if a read that its rule needs was never made.";
      fill(body, h("p", "quiet", lead, lack), table("Rules", HEADS, rules.map(row)), ...rules.map(stoppedCalls));
    } catch (error) {
      shown = "";
      fill(body, h("p", "problem", cause(error)));
    }
  };
  return { element, show };
}

/** @param {RuleTrial} trial */
function row({ tool, rule, otherwise, passed, stopped, errors, unjudged }) {
  const byError = errors ? ` (${number(errors)} by an error)` : "";
  return [
    h("code", {}, `${tool}.${rule}`),
    words(otherwise),
    number(passed),
    number(stopped) + byError,
    number(unjudged),
  ];
}

/** @param {RuleTrial} trial */
function stoppedCalls({ tool, rule, stopped, calls }) {
  const rows = calls.map(({ conversation, seq, at, arguments: given, verdict }) => [
    h("a", { href: `#/all/${conversation}/replay?at=${seq}` }, moment(at)),
    h("pre", {}, JSON.stringify(given)),
    valuesRead(verdict),
  ]);
  const title = `${calls.length < stopped ? `${calls.length} of the ` : ""}${count(stopped, "call")} that ${tool}.${rule} would have stopped`;
  return stopped > 0 && fold(title, table(title, ["When", "Arguments", "What the rule read"], rows));
}
