// What visitors asked that the knowledge could not answer, and a search of it in which passages are corrected.
import { useState } from "preact/hooks";
import type { Schema } from "../../shared/types";
import { get, query, remove } from "../core/api";
import { moment } from "../core/format";
import { count, t } from "../core/language";
import { useRead } from "../core/live";
import {
  Button,
  Empty,
  Field,
  Form,
  Id,
  Page,
  Problem,
  REBUILDING_GAP_MS,
  Rebuilding,
  Submit,
  Tag,
} from "../core/parts";
import { place } from "../core/place";
import { may } from "../core/session";
import { gateRuns } from "./gate";
import { correct, writeAnswer } from "./knowledge-editors";
import { PassageText } from "./passage";

const QUERY_CHARS_MAX = 1000;
const GAPS_GAP_MS = 15_000;

export function Knowledge() {
  const asked = place.value.query.get("query") ?? "";
  /** Counts the edits made here, so that both lists are read again after each. */
  const [edits, setEdits] = useState(0);
  const reread = () => setEdits((before) => before + 1);
  const submit = (values: Record<string, string>) =>
    values.query === asked ? reread() : location.assign(`#/knowledge${query(values)}`);
  return (
    <Page
      title={t("Knowledge")}
      lead={t("See what the agent finds for a question, and what visitors asked that it could not answer.")}
      aside={
        may("supervisor") && (
          <Button kind="primary" work={() => writeAnswer().then(reread)}>
            {t("Add an answer")}
          </Button>
        )
      }
    >
      <p role="status" class="quiet">
        {gateRuns.value && t("Checking… You can leave this page, and will be told the outcome.")}
      </p>
      <Form class="panel form" submit={submit} foot={<Submit>{t("Search")}</Submit>}>
        <Field label={t("Ask as a visitor would")}>
          <input key={asked} name="query" type="search" maxLength={QUERY_CHARS_MAX} defaultValue={asked} dir="auto" />
        </Field>
      </Form>
      {asked.trim() && <Found asked={asked} edits={edits} reread={reread} />}
      <Gaps edits={edits} reread={reread} />
    </Page>
  );
}

type Rereads = { edits: number; reread(): void };

function Found({ asked, edits, reread }: Rereads & { asked: string }) {
  const { data, error } = useRead(
    (signal) => get("/knowledge/search", { query: { query: asked }, signal }),
    [asked, edits],
  );
  const outcome = ({ passages, weak }: Schema<"KnowledgeFound">) => {
    if (passages.length === 0) return t("The agent finds nothing for this.");
    return t(weak ? "These match only in part, and the agent is told so." : "The agent gets these, the best first.");
  };
  return (
    <section class="stack" aria-label={t("What the agent finds")}>
      <h3>{t("What the agent finds")}</h3>
      <Problem error={error} />
      <p class="quiet" role="status">
        {data ? outcome(data) : !error && t("Searching…")}{" "}
        {data?.problem && t("Search by meaning is not working, so only the words counted. Tell your developer.")}
      </p>
      {data?.passages.map((passage) => (
        <article key={`${passage.source} ${passage.at}`} class="panel finding" aria-label={passage.title}>
          <div class="finding-head named">
            <strong dir="auto">{passage.title}</strong>
            <span class="quiet">
              <Id>{passage.url ?? passage.source}</Id>
            </span>
          </div>
          <PassageText text={passage.text} label={passage.title} />
          {may("supervisor") && (
            <div class="buttons">
              <Button work={() => correct(passage).then(reread)}>{t("Correct")}</Button>
            </div>
          )}
        </article>
      ))}
    </section>
  );
}

function Gaps({ edits, reread }: Rereads) {
  const { data, error } = useRead((signal) => get("/knowledge/gaps", { signal }), [edits], {
    againAfterMs: ({ rebuilding }) => (rebuilding ? REBUILDING_GAP_MS : GAPS_GAP_MS),
  });
  return (
    <section class="stack" aria-label={t("Unanswered in the last 30 days")}>
      <h3>{t("Unanswered in the last 30 days")}</h3>
      <Problem error={error} />
      {data?.rebuilding && <Rebuilding progress={data.rebuilding} />}
      {Boolean(data?.lacking.length) && <p class="problem">{t("Some conversations cannot be read just now.")}</p>}
      {data?.gaps.length === 0 && (
        <Empty icon="book" title={t("No gaps")}>
          {t("A question appears here when the agent searches and finds no firm answer.")}
        </Empty>
      )}
      {data?.gaps.map((gap) => (
        <article key={gap.id} class="panel finding" aria-label={gap.question}>
          <div class="finding-head named">
            <Tag tone="warn">{count(gap.count, "Asked in {n} conversation", "Asked in {n} conversations")}</Tag>
            <strong dir="auto">{gap.question}</strong>
          </div>
          <ul class="asked">
            {gap.examples.map(({ conversation, at, question }) => (
              <li key={question}>
                <a href={`#/all/${conversation}`} dir="auto">
                  {question}
                </a>{" "}
                <span class="quiet">{moment(at)}</span>
              </li>
            ))}
          </ul>
          {may("supervisor") && (
            <div class="buttons">
              <Button work={() => writeAnswer(gap).then(reread)}>{t("Write the answer")}</Button>
              <Button kind="plain" work={() => remove("/knowledge/gaps/{id}", gap.id).finally(reread)}>
                {t("Dismiss")}
              </Button>
            </div>
          )}
        </article>
      ))}
    </section>
  );
}
