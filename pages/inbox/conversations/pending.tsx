// Below the thread: what you have sent and it does not hold yet.
import { t } from "../core/language";
import { Words } from "../core/parts";
import { session } from "../core/session";
import { addToDraft } from "./drafts";
import { Meta } from "./entries";
import type { Entry } from "./entry-types";
import { discard, type Outgoing, retry } from "./outgoing";

function isIt({ kind, text, file, after }: Outgoing, entry: Entry): boolean {
  if (entry.seq <= after) return false;
  if (entry.type === "note") return kind === "notes" && entry.by.name === session.name && entry.text === text;
  const isOwn = entry.type === "reply" && entry.author.type === "staff" && entry.author.name === session.name;
  return isOwn && kind === "reply" && (file ? entry.file?.media.bytes === file.size : entry.text === text);
}

export function Pending({ messages, entries }: { messages: Outgoing[]; entries: Entry[] }) {
  const edit = (message: Outgoing) => {
    addToDraft(message.conversation, message.kind, message.text);
    discard(message);
  };
  const option = (label: string, work: () => void) => (
    <button type="button" class="flag" onClick={work}>
      {label}
    </button>
  );
  return (
    <div class="entries unsent">
      {messages
        .filter((message) => !entries.some((entry) => isIt(message, entry)))
        .map((message) => (
          <div key={message.key} class={`entry pending ${message.kind === "notes" ? "is-note" : "by-staff"}`}>
            <div class="bubble">
              <Words>{message.file?.name ?? message.text}</Words>
            </div>
            <Meta>
              {message.state !== "stopped" && t("Sending…")}
              {message.problem && (
                <span class="problem" role="alert">
                  {message.problem}
                </span>
              )}
              {message.state === "stopped" && option(t("Try again"), () => retry(message))}
              {message.state === "stopped" && !message.file && option(t("Edit"), () => edit(message))}
              {message.state === "stopped" && option(t("Discard"), () => discard(message))}
            </Meta>
          </div>
        ))}
    </div>
  );
}
