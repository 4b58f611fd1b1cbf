// What the preview's rules would have said of the calls in past conversations.
import type { Schema } from "../../shared/types";
import { BROKEN, ValuesRead } from "../conversations/rules";
import { get } from "../core/api";
import { moment, number } from "../core/format";
import { count, t } from "../core/language";
import { useRead } from "../core/live";
import { Fold, Panel, Problem, Table } from "../core/parts";

export function Backtest({ version }: { version: string }) {
  const { data, error } = useRead((signal) => get("/versions/{version}/backtest", { id: version, signal }), [version]);
  if (data?.rules.length === 0 || !(data || error)) return null;
  return (
    <Panel title={t("The preview's rules, on past calls")}>
      <Problem error={error} />
      {data && (
        <div class="stack">
          <p class="quiet">
            {count(
              data.conversations,
              "Tried on {n} conversation, with no call to the backend.",
              "Tried on {n} conversations, with no call to the backend.",
            )}{" "}
            {data.rules.some((trial) => trial.unjudged) &&
              t("A call cannot be judged if a read that its rule needs was never made.")}
          </p>
          <Table
            label={t("Rules")}
            heads={[t("Rule"), t("When broken"), t("Passed"), t("Would have stopped"), t("Cannot be judged")]}
          >
            {data.rules.map(({ tool, rule, otherwise, passed, stopped, errors, unjudged }) => (
              <tr key={`${tool}.${rule}`}>
                <td>
                  <code>{`${tool}.${rule}`}</code>
                </td>
                <td>{t(BROKEN[otherwise])}</td>
                <td>{number(passed)}</td>
                <td>{errors ? t("{stopped} ({errors} by an error)", { stopped, errors }) : number(stopped)}</td>
                <td>{number(unjudged)}</td>
              </tr>
            ))}
          </Table>
          {data.rules.map(
            (trial) => trial.stopped > 0 && <Stopped key={`${trial.tool}.${trial.rule}`} trial={trial} />,
          )}
        </div>
      )}
    </Panel>
  );
}

function Stopped({ trial: { tool, rule, stopped: n, calls } }: { trial: Schema<"RuleTrial"> }) {
  const title = t(n === 1 ? "{n} call that {rule} would have stopped" : "{n} calls that {rule} would have stopped", {
    n,
    rule: `${tool}.${rule}`,
  });
  return (
    <Fold summary={title}>
      {calls.length < n && <p class="quiet">{t("These are the latest {n}.", { n: calls.length })}</p>}
      <Table label={title} heads={[t("When"), t("Arguments"), t("What the rule read")]}>
        {calls.map(({ conversation, seq, at, arguments: given, verdict }) => (
          <tr key={`${conversation} ${seq}`}>
            <td>
              <a href={`#/all/${conversation}/replay?at=${seq}`}>{moment(at)}</a>
            </td>
            <td>
              <pre>{JSON.stringify(given)}</pre>
            </td>
            <td>
              <ValuesRead verdict={verdict} />
            </td>
          </tr>
        ))}
      </Table>
    </Fold>
  );
}
