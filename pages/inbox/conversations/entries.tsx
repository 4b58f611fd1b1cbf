// How each kind of entry looks in a thread.
import { type ComponentChildren, toChildArray } from "preact";
import { Markup } from "../../shared/markup";
import type { Schema } from "../../shared/types";
import { flagButton } from "../agent/flag";
import { conversationUrl } from "../core/api";
import { forReader, words } from "../core/engine-words";
import { duration, json, kilobytes, moment, type Snapshot, time } from "../core/format";
import { Icon } from "../core/icons";
import { type Phrase, t } from "../core/language";
import { Button, Fact, Facts, Fold, Id, Marked, SafeguardLabel, Tag, useOnce, Words } from "../core/parts";
import { may, session } from "../core/session";
import { act } from "./actions";
import type { Entry, EntryOf } from "./entry-types";
import { noticeText } from "./notice-words";
import { Rules } from "./rules";
import type { Thread } from "./thread";

const SHOWN_IMAGES = ["image/jpeg", "image/png", "image/gif", "image/webp"];
const TROUBLE = ["failed", "discarded", "unknown", "waiting"];
const STATUSES: Record<Schema<"DeliveryStatus">, Phrase> = {
  failed: "Failed",
  discarded: "Discarded",
  unknown: "May not have left",
  waiting: "Waiting",
  queued: "Queued",
  sending: "Sending…",
  sent: "Sent",
  delivered: "Delivered",
  read: "Read",
};
const DISCARDS: Partial<Record<Schema<"DiscardReason">, Phrase>> = {
  overtaken: "not sent: the visitor wrote again first",
  takeover: "not sent: a person took over",
  closed: "not sent: the conversation closed",
  cut_off: "not sent: it was cut off",
  rejected: "not sent: it failed the reply checks",
  opted_out: "not sent: the visitor opted out",
  silence: "not sent: the agent chose to send nothing",
  replied: "not sent: the visitor wrote again first",
};
const SETTLEMENTS: Record<Schema<"Settlement">, [alone: Phrase, by: Phrase]> = {
  approved: ["Approved", "Approved by {name}"],
  denied: ["Denied", "Denied by {name}"],
  expired: ["Expired", "Expired"],
  voided: ["Voided", "Voided"],
};

export function EntryView({ entry, thread, href }: { entry: Entry; thread: Thread; href: string }) {
  // A blocked step has its tag, and the answer after it gives the reason.
  const onAnswer = entry.type === "tool" && entry.safeguard?.safeguard === "command_block";
  const author = entry.type === "reply" ? ` by-${entry.author.type}` : "";
  return (
    <div class={`entry is-${entry.type === "rules" ? "tool" : entry.type}${author}`}>
      <Content entry={entry} thread={thread} />
      {entry.safeguard && !onAnswer && (
        <SafeguardLabel label={entry.safeguard}>
          <a href={`${href}/replay?at=${entry.seq}`}>{t("See why")}</a>
        </SafeguardLabel>
      )}
    </div>
  );
}

function Content({ entry, thread }: { entry: Entry; thread: Thread }) {
  switch (entry.type) {
    case "visitor":
      return <Visitor entry={entry} thread={thread} />;
    case "reply":
      return <Reply entry={entry} thread={thread} />;
    case "draft":
      return (
        <>
          <div class="bubble">
            <Marked text={entry.text || t("No text")} violations={entry.violations} />
          </div>
          <Meta>
            <strong>{t("Draft")}</strong>
            {t(DISCARDS[entry.reason] ?? "Not sent")}
          </Meta>
        </>
      );
    case "note":
      return (
        <>
          <div class="bubble">
            <Words>{entry.text}</Words>
          </div>
          <Meta>
            <strong>{t("Note by {name}", entry.by)}</strong>
            {time(entry.at)}
          </Meta>
        </>
      );
    case "tool":
      return <Tool entry={entry} />;
    case "rules":
      return <Rules entry={entry} />;
    case "card":
      return <Card entry={entry} state={thread.state} />;
    case "verdict":
      return null;
    default:
      return <p class="notice">{`${noticeText(entry)} · ${time(entry.at)}`}</p>;
  }
}

export const Meta = ({ children }: { children: ComponentChildren }) => (
  <p class="meta">
    {toChildArray(children).map((part, place) => (
      <span key={place}>{part}</span>
    ))}
  </p>
);

function Delivery({ delivery: { status, reason } }: { delivery: Schema<"Delivery"> }) {
  const why = reason && forReader(reason);
  return (
    <span class={TROUBLE.includes(status) ? "problem" : status}>
      {t(STATUSES[status])}
      {why && <span lang="en">: {why}</span>}
    </span>
  );
}

function Reply({ entry, thread: { state, html } }: { entry: EntryOf<"reply">; thread: Thread }) {
  const { author, message = 0, file } = entry;
  const names = { agent: session.agent, engine: t("Automatic"), business: session.business };
  const retry = useOnce(() => act(state, "/conversations/{id}/retry", { message }));
  return (
    <>
      <div class="bubble">
        {file ? (
          <Attachment name={file.name} media={file.media} id={state.id} />
        ) : (
          <Markup class="markdown" html={html[entry.seq] ?? ""} text={entry.text} />
        )}
      </div>
      {entry.extra && <Extra extra={entry.extra} />}
      <Meta>
        <strong>{author.type === "staff" ? author.name : names[author.type]}</strong>
        {time(entry.at)}
        <Delivery delivery={entry.delivery} />
        {entry.reaction}
        {state.retryable.includes(message) && (
          <button type="button" class="flag" onClick={retry}>
            {t("Try again")}
          </button>
        )}
        {flagButton(entry, state.id)}
      </Meta>
    </>
  );
}

/** What went with a reply. Options that went as a numbered list are in its text. */
function Extra({ extra }: { extra: Schema<"Extra"> }) {
  if (extra.type === "note") return <p class="extra quiet">{t("Note for the agent: {text}", extra)}</p>;
  if (extra.type === "choices" && extra.form.type === "numbered") return null;
  const shown = extra.type === "link" ? [{ label: extra.label, description: extra.url }] : extra.options;
  return (
    <ul class="extra" aria-label={t("Buttons")}>
      {shown.map(({ label, description }, place) => (
        <li key={place} dir="auto">
          {label} {description && <span class="quiet">{description}</span>}
        </li>
      ))}
    </ul>
  );
}

function Visitor({ entry, thread }: { entry: EntryOf<"visitor">; thread: Thread }) {
  const quoted = entry.quotes ? thread.entries.find(({ seq }) => seq === entry.quotes) : undefined;
  const quote = entry.answers ?? (quoted && "text" in quoted ? quoted.text : thread.quoted[entry.quotes ?? 0]);
  return (
    <>
      <div class="bubble">
        {entry.context && <blockquote>{entry.context}</blockquote>}
        {quote && <blockquote dir="auto">{quote}</blockquote>}
        {entry.attachments.map(({ kind, name, media, content }) => (
          <Attachment
            key={media?.id}
            name={name ?? t(kind === "audio" ? "Voice note" : "File")}
            media={media}
            id={thread.state.id}
          >
            {content?.type === "text" && (
              <Fold summary={t(kind === "audio" ? "Transcript" : "Its text")}>
                <Words>{content.text}</Words>
              </Fold>
            )}
            {content?.type === "unreadable" && (
              <p class="quiet">
                {t("The agent could not read it:")} <span lang="en">{forReader(content.reason)}</span>
              </p>
            )}
          </Attachment>
        ))}
        {entry.unsent ? (
          <em class="quiet">{t("The visitor unsent this message.")}</em>
        ) : (
          entry.text && <Words>{entry.text}</Words>
        )}
        {entry.earlier.length > 0 && (
          <Fold summary={t("Before it was edited")}>
            <Words>{entry.earlier.join("\n\n")}</Words>
          </Fold>
        )}
      </div>
      <Meta>
        <span class="unseen">{t("Visitor")} </span>
        {time(entry.at)}
        {entry.reaction}
      </Meta>
    </>
  );
}

function Attachment({
  name,
  media,
  id,
  children,
}: {
  name: string;
  media?: Schema<"Media"> | null;
  id: string;
  children?: ComponentChildren;
}) {
  const src = media ? conversationUrl(id, `media/${encodeURIComponent(media.id)}`) : undefined;
  const Player = media?.mime.match(/^(audio|video)\//)?.[1] as "audio" | undefined;
  return (
    <div class="attachment">
      {SHOWN_IMAGES.includes(media?.mime ?? "") ? (
        <a href={src} target="_blank" rel="noopener">
          <img src={src} alt={name} />
        </a>
      ) : (
        <a class="file" href={src} download={src && name}>
          <Icon name="file" />
          <bdi>{name}</bdi>
          {media && ` · ${kilobytes(media.bytes)}`}
        </a>
      )}
      {Player && <Player src={src} controls preload="none" aria-label={name} />}
      {children}
    </div>
  );
}

function Tool({ entry: { id, tool, answer, refusal, given, arguments: asked } }: { entry: EntryOf<"tool"> }) {
  const result = answer?.result ?? refusal;
  const command = tool === "terminal" && (asked as { command?: unknown } | null)?.command;
  return (
    <details class="fold tool">
      <summary>
        <Icon name="tool" />
        <code>{typeof command === "string" ? command : tool}</code>
        {result?.result === "error" ? (
          <Tag tone="bad">{words(result.error_key ?? "error")}</Tag>
        ) : (
          (!result || result.result === "pending") && <Tag>{t("Running")}</Tag>
        )}
        {answer && answer.result.result !== "pending" && (
          <span>{[given && t("for the rules"), duration(answer.elapsed_ms ?? 0)].filter(Boolean).join(" · ")}</span>
        )}
      </summary>
      <Facts>
        <Fact name={t("Read by the engine as")}>{given && <code>{given}</code>}</Fact>
        <Fact name={t("Arguments")}>
          <pre>{json(asked)}</pre>
        </Fact>
        <Fact name={t("Result")}>{result && <pre>{json(result)}</pre>}</Fact>
        <Fact name={t("Request")}>{answer?.request && <code>{answer.request}</code>}</Fact>
        <Fact name={t("HTTP status")}>{answer?.status}</Fact>
        <Fact name={t("Cause")}>{answer?.detail && forReader(answer.detail)}</Fact>
        <Fact name={t("Reference")}>
          <Id>{id}</Id>
        </Fact>
      </Facts>
    </details>
  );
}

function Card({
  entry: { card, by, settlement, decided_by, expires_at, delivery },
  state,
}: {
  entry: EntryOf<"card">;
  state: Snapshot;
}) {
  const name = decided_by?.name ?? "";
  const awaited =
    by !== "staff"
      ? "Awaits the visitor's approval"
      : may("supervisor")
        ? "Needs your approval"
        : "Needs a supervisor's approval";
  return (
    <div class="card" id={`approval-${card.approval}`} tabIndex={-1} role="group" aria-label={t("Approval")}>
      {settlement ? (
        <Tag tone={settlement === "approved" ? "good" : ""}>{t(SETTLEMENTS[settlement][name ? 1 : 0], { name })}</Tag>
      ) : (
        <Tag tone="warn">{t(awaited)}</Tag>
      )}
      <strong dir="auto">{card.summary}</strong>
      {card.command && (
        <pre class="command" dir="ltr">
          {card.command}
        </pre>
      )}
      <Facts>
        {card.fields.map(({ label, value }) => (
          <Fact key={label} name={label}>
            <bdi class="words">{value}</bdi>
          </Fact>
        ))}
      </Facts>
      {delivery && TROUBLE.includes(delivery.status) && <Delivery delivery={delivery} />}
      {!settlement && (
        <div class="buttons">
          {/* Staff may deny a visitor's request, and never approve it. */}
          {may("supervisor") && by === "staff" && (
            <Button kind="primary" work={() => act(state, "/approvals/{id}/approve", undefined, card.approval)}>
              {t("Approve")}
            </Button>
          )}
          {may("supervisor") && (
            <Button work={() => act(state, "/approvals/{id}/deny", undefined, card.approval)}>{t("Deny")}</Button>
          )}
          <span class="quiet">{t("Expires {time}", { time: moment(expires_at) })}</span>
        </div>
      )}
    </div>
  );
}
