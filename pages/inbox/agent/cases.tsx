// Flags and the workspace's cases, each with how preview and live last did on it.
import { useEffect, useRef, useState } from "preact/hooks";
import type { Schema } from "../../shared/types";
import { get, post, remove } from "../core/api";
import { confirm } from "../core/dialogs";
import { forReader } from "../core/engine-words";
import { moment } from "../core/format";
import { type Phrase, t } from "../core/language";
import { useRead } from "../core/live";
import { complain } from "../core/notices";
import { Button, Empty, Fact, Facts, Fold, Id, Page, Problem, Tag, Words } from "../core/parts";
import { may } from "../core/session";
import { type Status, useStatus } from "./status";

type Case = Schema<"CaseSummary">;
type Result = Schema<"CaseResult">;

const AT_A_TIME = 3;
const VERDICTS: Record<Schema<"CaseVerdict">, [Phrase, tone: string]> = {
  passed: ["passed", "good"],
  failed: ["failed", "bad"],
  inconclusive: ["inconclusive", "warn"],
};

export function Cases() {
  const { data: status } = useStatus();
  const { data: cases, error, refresh } = useRead((signal) => get("/cases", { signal }), [], { gapMs: 500 });
  useEffect(() => void refresh(), [status?.history[0]?.at, status?.held[0]?.at]);
  const [progress, setProgress] = useState("");
  const gone = useRef(false);
  useEffect(
    () => () => {
      gone.current = true;
    },
    [],
  );
  const run = async (chosen: Case[]) => {
    const [waiting, { preview: version }, n] = [[...chosen], await get("/versions"), chosen.length];
    let [done, passed] = [0, 0];
    const work = async () => {
      for (let one = waiting.shift(); one && !gone.current; one = waiting.shift()) {
        setProgress(t("Running… {done} of {n} done.", { done, n }));
        const result = await post("/cases/run", { name: one.name, version }).catch(complain);
        [done, passed] = [done + 1, passed + Number(result?.verdict === "passed")];
        refresh();
      }
    };
    await Promise.all(Array.from({ length: AT_A_TIME }, work));
    setProgress(t("Preview passed {passed} of {n}.", { passed, n }));
  };
  const runAll =
    cases?.length && may("supervisor") ? (
      <Button kind="primary" work={() => run(cases)}>
        {t("Run all on preview")}
      </Button>
    ) : undefined;
  return (
    <Page
      title={t("Flags")}
      lead={t("Each flagged reply is a test. A version that fails one which live passes cannot be published.")}
      aside={runAll}
    >
      <Problem error={error} />
      <p class="quiet" role="status">
        {progress}
      </p>
      <div class="findings">
        {cases?.length === 0 && (
          <Empty icon="flag" title={t("No flags yet")}>
            {t("Choose Flag under a reply, and say what should have happened.")}
          </Empty>
        )}
        {status &&
          cases?.map((one) => (
            <CaseCard key={one.name} summary={one} status={status} run={() => run([one])} removed={refresh} />
          ))}
      </div>
    </Page>
  );
}

const said = (text?: string | null) => text && <Words>{text}</Words>;

function CaseCard({
  summary: { name, flag, note, results },
  status,
  run,
  removed,
}: {
  summary: Case;
  status: Status;
  run(): unknown;
  removed(): void;
}) {
  const [onPreview, onLive] = [status.preview, status.live].map((version) =>
    results.filter((result) => result.version === version),
  );
  const latest: Result | undefined = onPreview[0];
  const isFile = flag?.id !== name;
  const drop = async () =>
    (await confirm(t("Remove this flag?"), t("New versions are no longer tested for this mistake."), t("Remove"))) &&
    remove("/flags/{id}", name).finally(removed);
  const outcome = latest && (
    <Facts>
      <Fact name={t("New reply")}>{said(latest.new_reply)}</Fact>
      <Fact name={t("Calls")}>
        {latest.calls.length > 0 && (
          <pre>{latest.calls.map((call) => `${call.tool} ${JSON.stringify(call.arguments)}`).join("\n")}</pre>
        )}
      </Fact>
      <Fact name={t("Cause")}>{said(forReader(latest.reasons.join("\n")))}</Fact>
    </Facts>
  );
  return (
    <article class="panel finding" aria-label={name}>
      <div class="finding-head">
        <Standing label={t("Preview")} runs={onPreview} />
        <Standing label={t("Live")} runs={onLive} />
        {isFile && <Id>evals/{name}</Id>}
        {flag && (
          <span class="quiet">{t("Flagged by {name}, {time}", { name: flag.by.name, time: moment(flag.at) })}</span>
        )}
        {flag && <a href={`#/all/${flag.conversation}`}>{t("Open the conversation")}</a>}
      </div>
      {onLive.length > 0 && onLive[0].verdict !== "passed" && (
        <p class="rebuilding">
          {t("This guards nothing yet. It holds a version back only once the live version passes it.")}
        </p>
      )}
      <Facts>
        <Fact name={t("Should happen")}>{said(note)}</Fact>
        <Fact name={t("Old reply")}>{said(flag?.reply ?? latest?.old_reply)}</Fact>
      </Facts>
      {latest?.verdict === "passed" ? (
        <Fold summary={t("The run of {time}", { time: moment(latest.at) })}>{outcome}</Fold>
      ) : (
        outcome
      )}
      {may("supervisor") && (
        <div class="buttons">
          <Button work={run}>{t("Run")}</Button>
          {!isFile && (
            <Button kind="plain" work={drop}>
              {t("Remove flag")}
            </Button>
          )}
        </div>
      )}
    </article>
  );
}

/** The runs are of one version, newest first. */
function Standing({ label, runs }: { label: string; runs: Result[] }) {
  if (runs.length === 0) return <Tag>{`${label}: ${t("not run")}`}</Tag>;
  const [passed, [verdict, tone]] = [runs.filter((run) => run.verdict === "passed").length, VERDICTS[runs[0].verdict]];
  const mixed =
    passed > 0 && passed < runs.length ? ` ${t("({passed} of {n} runs passed)", { passed, n: runs.length })}` : "";
  return <Tag tone={tone}>{`${label}: ${t(verdict)}${mixed}`}</Tag>;
}
