// What stands beside the list of events: the event, the state after it, and the model's prompt.
import { useState } from "preact/hooks";
import type { Schema } from "../../shared/types";
import { get } from "../core/api";
import { forReader, words } from "../core/engine-words";
import { date, duration, json, moment, number, type Snapshot, seconds, tokens } from "../core/format";
import { type Phrase, t } from "../core/language";
import { useRead } from "../core/live";
import { Fact, Facts, Fold, Id, Marked, Problem, SafeguardLabel, Tag, Words } from "../core/parts";
import { may, session } from "../core/session";
import { laneOf, type Step, toneOf } from "./lanes";

export type Finding = Schema<"Finding">;

export function StepDetail({ step, findings }: { step: Step; findings: Finding[] }) {
  const { event, tokens: usage } = step;
  const [head, ...rest] = step.line.split(": ");
  const whole = step.detail ?? rest.join(": ");
  const said = event.type === "visitor_said" ? whole : forReader(whole);
  const title = step.detail && !step.line.endsWith("…") && !rest.length ? step.line : head;
  const spent = { input: usage?.input ?? 0, cached: usage?.cached ?? 0, output: usage?.output ?? 0 };
  return (
    <>
      <p class={`eyebrow ${toneOf(step)}`}>
        <span class="dot" />
        {t(laneOf(step))}
      </p>
      <h3 lang="en">{/^\w*_/.test(title) ? title : title.charAt(0).toUpperCase() + title.slice(1)}</h3>
      {step.safeguard && <SafeguardLabel label={step.safeguard} />}
      {(event.type === "draft_rejected" || said) && (
        <div class="exhibit">
          {event.type === "draft_rejected" ? <Marked text={event.text} violations={event.violations} /> : exhibit(said)}
        </div>
      )}
      {[...new Set(findings.map((finding) => finding.remedy))].map((text) => (
        <Remedy key={text} text={text} />
      ))}
      <Facts>
        <Fact
          name={t("Time")}
        >{`${date(step.at)}, ${seconds(step.at)}.${String(step.at % 1000).padStart(3, "0")}`}</Fact>
        <Fact name={t("Took")}>{step.duration_ms != null && duration(step.duration_ms)}</Fact>
        <Fact name={t("Tokens")}>{tokens(usage) > 0 && t("{input} in ({cached} cached), {output} out", spent)}</Fact>
        <Fact name={t("Rule")}>{[...new Set(findings.map((finding) => finding.rule))].join(", ")}</Fact>
        <Fact name={t("Category")}>{findings.find((finding) => finding.category)?.category}</Fact>
        <Fact name={t("Version")}>
          <Id>{step.workspace}</Id>
        </Fact>
        <Fact name={t("Trace")}>{step.trace && <Id>{step.trace}</Id>}</Fact>
      </Facts>
      {may("developer") && (
        <Fold summary={t("The event as JSON")}>
          <pre>{json(event)}</pre>
        </Fold>
      )}
    </>
  );
}

/** Only a developer can act on one. */
export const Remedy = ({ text }: { text: string }) =>
  may("developer") ? (
    <p class="remedy">
      <strong>{t("What to change")} </strong>
      <span lang="en">{text.split("`").map((part, index) => (index % 2 ? <code key={part}>{part}</code> : part))}</span>
    </p>
  ) : null;

/** JSON is laid out for reading. */
function exhibit(text: string) {
  try {
    if (text.startsWith("{")) return <pre>{json(JSON.parse(text))}</pre>;
  } catch {
    // It only began like JSON.
  }
  return <Words>{text}</Words>;
}

function standing(state: Snapshot): [Phrase, string][] {
  const answering = { agent: session.agent, waiting: t("Nobody: a person is awaited"), human: state.owner ?? "" };
  return [
    ["Answering", state.closed ? t("Closed") : answering[state.handoff]],
    ["Engine", state.doing ? words(state.doing) : t("Idle")],
    ["Visitor", state.subject ? t("signed in as {name}", { name: state.subject }) : t("Anonymous")],
    ["Messages", number(state.visitor_messages)],
    ["Blocks", number(state.blocks)],
    ["Errors", number(state.errors)],
  ];
}

const value = (text: string, changed: boolean) => (changed ? <mark>{text}</mark> : <span>{text}</span>);

/** Whatever this event changed is marked. */
export function State({ before, after, steps }: { before: Snapshot; after: Snapshot; steps: Step[] }) {
  const [was, past] = [standing(before), steps.slice(0, after.seq)];
  const known = new Set([...before.allowed_urls.map(({ url }) => url), ...before.approvals.map(({ id }) => id)]);
  const none = <p class="quiet">{t("None")}</p>;
  return (
    <>
      <h3 class="eyebrow">{t("State after event {at}", { at: String(after.seq) })}</h3>
      <Facts>
        {standing(after).map(([name, text], index) => (
          <Fact key={name} name={t(name)}>
            {value(text, text !== was[index][1])}
          </Fact>
        ))}
        <Fact name={t("Tokens")}>
          {value(number(past.reduce((sum, step) => sum + tokens(step.tokens), 0)), tokens(past.at(-1)?.tokens) > 0)}
        </Fact>
      </Facts>
      <h3 class="eyebrow">{t("Pending approvals")}</h3>
      {after.approvals.length === 0 && none}
      <ul class="stack">
        {after.approvals.map(({ id, card, expires_at }) => (
          <li key={id}>
            {value(card.summary, !known.has(id))}
            <span class="quiet">{t("Expires {time}", { time: moment(expires_at) })}</span>
          </li>
        ))}
      </ul>
      <h3 class="eyebrow">{t("Links that a reply may hold")}</h3>
      {after.allowed_urls.length === 0 && none}
      <ul class="stack">
        {after.allowed_urls.toReversed().map(({ url, origin }) => (
          <li key={url + origin}>
            {value(url, !known.has(url))}
            <span class="quiet">{forReader(origin)}</span>
          </li>
        ))}
      </ul>
    </>
  );
}

/** For developers, and so in English. It is fetched when it is opened. */
export function Prompt({ id, at }: { id: string; at: number }) {
  const [open, setOpen] = useState(false);
  const { data, error } = useRead(
    async (signal) => (open ? get("/conversations/{id}/prompt", { id, query: { at }, signal }) : undefined),
    [at, open],
  );
  return (
    <details class="fold prompt" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{t("What the model saw")}</summary>
      <Problem error={error} />
      {data && (
        <div class="prompt-body" lang="en">
          <p class="quiet">
            {data.inexact
              ? `Asked at event ${data.seq}. Not exact: ${data.inexact}.`
              : `Exactly as it was asked at event ${data.seq}.`}
          </p>
          {Boolean(data.left_out?.messages) && (
            <p class="quiet">Older messages that did not fit the model: {data.left_out?.messages}.</p>
          )}
          <Fold summary="System prompt">
            <pre>{data.prompt.system}</pre>
          </Fold>
          <Fold summary={`Tools (${data.prompt.tools.length})`}>
            <pre>{json(data.prompt.tools)}</pre>
          </Fold>
          {data.prompt.messages.map(promptMessage)}
        </div>
      )}
    </details>
  );
}

function promptMessage(message: Schema<"Message">) {
  const calls =
    "calls" in message ? (message.calls ?? []).map((call) => `${call.name}(${JSON.stringify(call.arguments)})`) : [];
  const lines = [
    "header" in message && message.header,
    "text" in message && message.text,
    "content" in message && message.content,
    ...calls,
  ];
  return (
    <div>
      <Tag>{"tool" in message ? `Result of ${message.tool}` : words(message.type)}</Tag>
      {"images" in message && Boolean(message.images?.length) && <Tag>Images: {message.images?.length}</Tag>}
      <pre>{lines.filter(Boolean).join("\n")}</pre>
    </div>
  );
}
