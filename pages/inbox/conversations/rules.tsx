// What a tool's rules said of a call, and the values that they read.
import type { Schema } from "../../shared/types";
import { forReader } from "../core/engine-words";
import { Icon } from "../core/icons";
import { count, type Phrase, t } from "../core/language";
import { Fact, Facts, Tag } from "../core/parts";
import type { EntryOf } from "./entry-types";

type Verdict = Schema<"RuleVerdict">;

export const BROKEN: Record<Schema<"Otherwise">, Phrase> = {
  watch: "Broken, only watched",
  staff: "Needs staff",
  refuse: "Refused",
  handoff: "Calls a person",
};

function Standing({ verdict: { result, otherwise } }: { verdict: Verdict }) {
  if (result === "passed" || result === "waived")
    return <Tag tone="good">{t(result === "passed" ? "Holds" : "Allowed by staff")}</Tag>;
  const isMild = otherwise === "watch" || (otherwise === "staff" && result === "broken");
  return <Tag tone={isMild ? "warn" : "bad"}>{t(result === "error" ? "Could not be checked" : BROKEN[otherwise])}</Tag>;
}

export const ValuesRead = ({ verdict: { values = [], error } }: { verdict: Verdict }) => (
  <div>
    {values.length > 0 && <pre>{values.map(({ name, value }) => `${name} = ${value}`).join("\n")}</pre>}
    {error && <p class="problem">{forReader(error.replaceAll(/^`([^`]*)`/g, "$1"))}</p>}
  </div>
);

export function Rules({ entry: { tool, verdicts } }: { entry: EntryOf<"rules"> }) {
  const unmet = verdicts.filter(({ result }) => result !== "passed");
  return (
    <details class="fold tool">
      <summary>
        <Icon name="shield" />
        <code>{tool}</code>
        {unmet.length === 0 && <span>{count(verdicts.length, "{n} rule met", "{n} rules met")}</span>}
        {unmet.map((verdict) => (
          <span key={verdict.rule}>
            {verdict.rule} <Standing verdict={verdict} />
          </span>
        ))}
      </summary>
      <Facts>
        {verdicts.map((verdict) => (
          <Fact key={verdict.rule} name={verdict.rule}>
            <div class="stack">
              <div>
                <Standing verdict={verdict} />
              </div>
              <pre>{verdict.require}</pre>
              <ValuesRead verdict={verdict} />
            </div>
          </Fact>
        ))}
      </Facts>
    </details>
  );
}
