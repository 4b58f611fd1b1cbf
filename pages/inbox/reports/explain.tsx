// From a complaint to the decisions behind it. The address holds the question, so it can be shared.
import { useRef } from "preact/hooks";
import { query, request } from "../core/api";
import { forReader, safeguardName, words } from "../core/engine-words";
import { channelName, date, fromWallClock, moment, seconds, unnamed } from "../core/format";
import { count, t } from "../core/language";
import { useRead } from "../core/live";
import { Empty, Field, Form, Id, Page, Problem, Submit, Tag, Words } from "../core/parts";
import { place, useKeys } from "../core/place";
import { session } from "../core/session";
import { type Finding, Remedy } from "../replay/panels";

export function Explain() {
  const [report, time] = ["report", "time"].map((name) => place.value.query.get(name) ?? "");
  const box = useRef<HTMLInputElement>(null);
  useKeys({ "/": () => box.current?.focus() });
  const { data, error, refresh } = useRead(
    async (signal) => {
      const response = await request("GET", `/explain${query({ report, around: fromWallClock(time) })}`, undefined, {
        signal,
      });
      const findings: Finding[] = (await response.json()).reverse();
      findings.sort((one, other) => Number(one.routine) - Number(other.routine));
      return {
        findings,
        since: Number(response.headers.get("prusik-searched-since")),
        unknown: response.headers.has("prusik-unknown-contact"),
      };
    },
    [report, time],
  );
  const submit = (asked: Record<string, string>) =>
    asked.report === report && asked.time === time ? refresh() : location.assign(`#/explain${query(asked)}`);
  return (
    <Page title={t("Explain")} lead={t("Start from what someone reported, and see what the engine decided and why.")}>
      <Form class="panel form" submit={submit} foot={<Submit>{t("Explain")}</Submit>}>
        <Field label={t("What was reported")}>
          <input
            key={report}
            ref={box}
            name="report"
            type="search"
            defaultValue={report}
            placeholder={t("A phone number, a time, words, a link or an id")}
          />
        </Field>
        <Field label={t("Around ({zone})", { zone: session.timezone })}>
          <input key={time} name="time" type="datetime-local" defaultValue={time} />
        </Field>
      </Form>
      <Problem error={error} />
      <p class="quiet" role="status">
        {!data && !error && t("Searching…")}
        {data?.unknown && `${t("No contact has that number, so it was looked for as text.")} `}
        {data && count(data.findings.length, "{n} finding, problems first.", "{n} findings, problems first.")}
        {data?.since
          ? ` ${t("Nothing before {time} was searched: give a time or a contact to look there.", { time: moment(data.since) })}`
          : ""}
      </p>
      <div class="findings">
        {data?.findings.length === 0 && (
          <Empty icon="search" title={t(data.unknown ? "No contact matches" : "Nothing found")}>
            {t(
              data.unknown
                ? "Nothing of theirs arrived, or it was erased. Try the number with its country code."
                : "Try fewer words, or only the time or the contact.",
            )}
          </Empty>
        )}
        {data?.findings.map((finding) => (
          <Card key={finding} finding={finding} />
        ))}
      </div>
    </Page>
  );
}

function Card({ finding }: { finding: Finding }) {
  const { conversation, seq, at, safeguard, rule, reason, text, category } = finding;
  return (
    <article class="panel finding">
      <div class="finding-head named">
        <Tag tone={finding.routine ? "good" : "bad"}>{`${safeguardName(safeguard)}: ${words(rule).toLowerCase()}`}</Tag>
        {category && <Tag>{category}</Tag>}
        <strong>
          <bdi>{finding.visitor ?? unnamed(finding.contact)}</bdi> · {channelName(finding.channel)}
        </strong>
        <span class="quiet">
          {date(at)}, {seconds(at)} · <Id>{finding.workspace}</Id>
        </span>
        <a href={`#/all/${conversation}/replay?at=${seq}`}>{t("Replay event {at}", { at: String(seq) })}</a>
      </div>
      <p lang="en">{forReader(reason)}</p>
      {text && (
        <div class="exhibit">
          <Words>{text}</Words>
        </div>
      )}
      <Remedy text={finding.remedy} />
    </article>
  );
}
