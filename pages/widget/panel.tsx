import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { takesDrops } from "../shared/files";
import type { Chat } from "./chat";
import { Composer } from "./composer";
import { fill } from "./labels";
import { FileChip, IconButton } from "./parts";
import { Thread } from "./thread";

/** With no `close`, it is the page. */
type Props = { chat: Chat; field: RefObject<HTMLTextAreaElement | null>; close?(): void };

/** The chat itself: heading, notices, thread and composer. */
export function Panel({ chat, field, close }: Props) {
  const [{ labels, settings }, presence, connection] = [chat, chat.presence.value, chat.connection.value];
  const [asking, setAsking] = useState(false);
  const cancel = useRef<HTMLButtonElement>(null);
  const begun = chat.items.value.length + chat.earlier.value.length > 0;
  useLayoutEffect(() => cancel.current?.focus(), [asking]);
  useLayoutEffect(() => setAsking(false), [begun]);
  const answer = (agreed: boolean) => () => {
    setAsking(false);
    field.current?.focus();
    if (agreed) chat.attempt(chat.session.startOver());
  };
  const person = presence.handoff === "agent" || presence.closed ? undefined : presence.handoff;
  const Heading = close ? "h2" : "h1";
  return (
    <div class="panel" {...takesDrops((files) => chat.attach(files))}>
      <div class="head">
        <span class="avatar" aria-hidden="true">
          {settings.business.match(/[\p{L}\p{N}]/u)?.[0].toUpperCase()}
        </span>
        <div class="title">
          <Heading>{settings.business}</Heading>
          <p role="status">
            {person ? labels[person] : `${settings.agent} · ${presence.signed_in ? labels.signedIn : labels.assistant}`}
          </p>
        </div>
        {begun && <IconButton name="again" label={labels.startOver} act={() => setAsking(true)} />}
        {close && <IconButton name="close" label={labels.close} act={close} />}
      </div>
      {asking && (
        <div class="question" role="group" aria-labelledby="question">
          <p id="question">{person ? labels.leaveQuestion : labels.startOverQuestion}</p>
          <div class="choices">
            <button type="button" class="primary" onClick={answer(true)}>
              {labels.startOver}
            </button>
            <button ref={cancel} type="button" class="secondary" onClick={answer(false)}>
              {labels.cancel}
            </button>
          </div>
        </div>
      )}
      <p class="notice" role="status">
        {connection !== "connected" && labels[connection]}
      </p>
      <Thread chat={chat} />
      {chat.outputs.value.length > 0 && (
        <div class="downloads" role="group" aria-label={labels.files}>
          {chat.outputs.value.map((path) => (
            <button
              key={path}
              type="button"
              aria-label={fill(labels.download, path)}
              onClick={() => chat.download({ path }, path.slice(path.lastIndexOf("/") + 1))}
            >
              <FileChip name={path} />
            </button>
          ))}
        </div>
      )}
      <Composer chat={chat} field={field} />
      <div class="unseen" aria-live="polite">
        {chat.announcements.value.map((line) => (
          <p key={line}>{line.words}</p>
        ))}
      </div>
    </div>
  );
}
