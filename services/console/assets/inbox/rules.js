// What a tool's rules said of a call, and the values that they read.
/** @import { EntryOf, RuleVerdict } from "../core/types" */
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { icon } from "../core/icons.js";
import { facts, tag } from "../core/parts.js";

const BROKEN = { watch: "Broken, only watched", staff: "Needs staff", refuse: "Refused", handoff: "Calls a person" };

/** @param {RuleVerdict} verdict */
function standing({ result, otherwise }) {
  const tone = otherwise === "watch" || (otherwise === "staff" && result === "broken") ? "warn" : "bad";
  if (result === "passed") return tag("Holds", "good");
  if (result === "waived") return tag("Allowed by staff", "good");
  return tag(result === "error" ? "Could not be checked" : BROKEN[otherwise], tone);
}

/** @param {RuleVerdict} verdict */
export function valuesRead({ values = [], error }) {
  const lines = values.map(({ name, value }) => `${name} = ${value}`);
  return h("div", {}, lines.length > 0 && h("pre", {}, lines.join("\n")), error && h("p", "problem", error));
}

/** @param {EntryOf<"rules">} entry */
export function drawRules({ tool, verdicts }) {
  const unmet = verdicts.filter(({ result }) => result !== "passed");
  const gist = unmet.length
    ? unmet.map((verdict) => h("span", {}, verdict.rule, " ", standing(verdict)))
    : [h("span", {}, `${count(verdicts.length, "rule")} met`)];
  return h(
    "details",
    "fold tool",
    h("summary", {}, icon("shield"), h("code", {}, tool), ...gist),
    facts(
      verdicts.map((verdict) => [
        verdict.rule,
        h("div", "stack", h("div", {}, standing(verdict)), h("pre", {}, verdict.require), valuesRead(verdict)),
      ]),
    ),
  );
}
