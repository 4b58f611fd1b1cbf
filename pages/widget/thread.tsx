import { useLayoutEffect } from "preact/hooks";
import { Markup } from "../shared/markup";
import { useEnd } from "../shared/scrolling";
import { Card } from "./card";
import type { Chat } from "./chat";
import { fill } from "./labels";
import { Options } from "./options";
import { FileChip, Icon, IconButton } from "./parts";
import { nameOf, type Row, rowsOf } from "./rows";
import { Block, Steps } from "./steps";
import type { Item, Outgoing } from "./types";

export function Thread({ chat }: { chat: Chat }) {
  const [{ labels, settings }, { typing, closed }] = [chat, chat.presence.value];
  const { scroller, atEnd, toEnd } = useEnd();
  useLayoutEffect(toEnd, [chat.jumps.value]);
  const focus = () => scroller.current?.focus();
  const latest = () => {
    toEnd();
    focus();
  };
  return (
    <div class="thread">
      {/* New replies are announced apart from the log, or a reload would read the whole history out. */}
      <div ref={scroller} class="log" role="log" aria-live="off" aria-label={labels.conversation} tabindex={0}>
        <div class="content">
          <div class="welcome">
            <span class="mark">
              <Icon name="chat" />
            </span>
            <strong>{labels.welcome}</strong>
            <p>{fill(labels.intro, settings.agent)}</p>
          </div>
          {chat.earlier.value.map(({ conversation, items }) => (
            <div key={conversation} class="earlier">
              <Rows chat={chat} items={items} />
              <p class="ended">{labels.ended}</p>
            </div>
          ))}
          <Rows chat={chat} items={chat.items.value} />
          <div class="rows">
            {chat.pending.value.map((message) => (
              <Pending key={message.id} chat={chat} message={message} focus={focus} />
            ))}
          </div>
          <div class="bubble typing" role="img" aria-label={fill(labels.typing, settings.agent)} hidden={!typing}>
            <i />
            <i />
            <i />
          </div>
          {closed && <p class="ended">{labels.closed}</p>}
        </div>
      </div>
      {!atEnd && <IconButton name="down" label={labels.latest} act={latest} />}
    </div>
  );
}

const Rows = ({ chat, items }: { chat: Chat; items: Item[] }) => (
  <div class="rows">
    {rowsOf(items).map((row) => {
      const time = new Date(row.item.at);
      const dateStyle = time.toDateString() === new Date().toDateString() ? undefined : "medium";
      return (
        <div key={row.item.index} class={`row ${row.speaker}`}>
          <p class={row.goesOn ? "unseen" : "who"}>
            <b>{nameOf(row.speaker, chat)}</b>{" "}
            <time datetime={time.toISOString()}>
              {time.toLocaleString(chat.language, { timeStyle: "short", dateStyle })}
            </time>
          </p>
          {row.block && <Block reason={row.block} labels={chat.labels} />}
          <Body chat={chat} row={row} />
          {row.item.type === "reply" && <Options chat={chat} reply={row.item} />}
        </div>
      );
    })}
  </div>
);

function Body({ chat, row: { item, steps, settlement } }: { chat: Chat; row: Row }) {
  if (item.type === "visitor") return <Own text={item.text} files={item.files} />;
  if (item.type === "step") return <Steps steps={steps} labels={chat.labels} />;
  if (item.type === "card") return <Card chat={chat} card={item} settlement={settlement} />;
  if (!item.file) return <Markup class="bubble" html={item.html ?? ""} text={item.text} />;
  const { name, media } = item.file;
  return (
    <button
      type="button"
      class="bubble sent-file"
      aria-label={fill(chat.labels.download, name)}
      onClick={() => chat.download({ id: media.id }, name)}
    >
      <FileChip name={name} />
    </button>
  );
}

const Own = ({ text, files }: { text: string; files: string[] }) => (
  <div class="bubble">
    {files.map((name) => (
      <FileChip name={name} />
    ))}
    {text && (
      <p class="plain" dir="auto">
        {text}
      </p>
    )}
  </div>
);

function Pending({ chat, message, focus }: { chat: Chat; message: Outgoing; focus(): void }) {
  const [{ id, text, fileName, state }, { labels }, { outbox }] = [message, chat, chat.session];
  const offer = (label: string, action: () => void) => {
    const act = () => {
      focus();
      action();
    };
    return (
      <button type="button" class="link" onClick={act}>
        {label}
      </button>
    );
  };
  return (
    <div class="row visitor pending">
      <Own text={text} files={fileName ? [fileName] : []} />
      {state !== "accepted" && (
        <p class={state === "sending" ? "status" : "status failed"}>
          {{ sending: labels.sending, late: labels.late, refused: labels.notSent }[state]}
          {state === "late" && offer(labels.retry, () => outbox.retry())}
          {state !== "sending" && offer(labels.discard, () => outbox.remove((other) => other.id === id))}
        </p>
      )}
    </div>
  );
}
