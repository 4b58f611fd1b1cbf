// The box for replies and notes.
import { useRef, useState } from "preact/hooks";
import { pastedFiles, shrunk, takesDrops } from "../../shared/files";
import { isPlainEnter } from "../../shared/scrolling";
import type { Schema } from "../../shared/types";
import { get } from "../core/api";
import { showDialog } from "../core/dialogs";
import { cause } from "../core/engine-words";
import { channelName, type Snapshot } from "../core/format";
import { t } from "../core/language";
import { IconButton } from "../core/parts";
import { useKeys } from "../core/place";
import { session } from "../core/session";
import { changeDraft, draftOf } from "./drafts";
import { type Kind, send } from "./outgoing";
import { ReplyPicker } from "./reply-picker";
import { TemplateForm } from "./template-form";

const TEXT_CHARS_MAX = 8000;
/** What browsers call some files that the engine knows by their bytes. */
const SAME_TYPES: Record<string, string> = {
  "audio/x-m4a": "audio/mp4",
  "audio/x-wav": "audio/wav",
  "text/csv": "text/plain",
};

export function Composer({ state }: { state: Snapshot }) {
  const [box, picker] = [useRef<HTMLTextAreaElement>(null), useRef<HTMLInputElement>(null)];
  const [[files, setFiles], [problem, setProblem]] = [useState<File[]>([]), useState<string>()];
  const { kind, [kind]: text } = draftOf(state.id);
  const isNote = kind === "notes";
  const focus = (kind: Kind) => {
    changeDraft(state.id, { kind });
    // At once, since the next key may come before the box is drawn again.
    if (box.current) box.current.value = draftOf(state.id)[kind];
    box.current?.focus();
  };
  useKeys({ r: () => focus("reply"), n: () => focus("notes") });

  const attach = async (chosen: File[]) => {
    if (chosen.length === 0) return;
    try {
      const limits = await get("/conversations/{id}/attachments/limits", { id: state.id });
      const ready = await Promise.all(chosen.map(shrunk));
      const refusals = ready.map((file) => refusal(file, limits, channelName(state.channel)));
      setFiles((files) => [...files, ...ready.filter((_, index) => !refusals[index])]);
      setProblem(refusals.filter(Boolean).join(" "));
      focus("reply");
    } catch (error) {
      setProblem(cause(error));
    }
  };
  const submit = (event: Event) => {
    event.preventDefault();
    // Read afresh, so that a second Enter finds it empty.
    const { kind, [kind]: typed } = draftOf(state.id);
    if (kind === "reply" && state.closed) return;
    if ([...typed.trim()].length > TEXT_CHARS_MAX)
      return setProblem(t("A message can hold {n} characters. Send it in pieces.", { n: TEXT_CHARS_MAX }));
    if (typed.trim()) send(state, kind, typed.trim());
    for (const file of kind === "reply" ? files.splice(0) : []) send(state, kind, "", file);
    changeDraft(state.id, { [kind]: "" });
    if (box.current) box.current.value = "";
    setProblem(undefined);
  };
  const hasKeyboard = matchMedia("(hover: hover)").matches || !matchMedia("(pointer: coarse)").matches;
  const tab = (of: Kind, label: string) => (
    <button type="button" aria-pressed={kind === of} onClick={() => focus(of)}>
      {label}
    </button>
  );
  return (
    <form class={`composer ${isNote ? "noting" : ""}`} onSubmit={submit} {...takesDrops(attach)}>
      <textarea
        ref={box}
        rows={2}
        dir="auto"
        value={text}
        aria-label={t(isNote ? "Note" : "Reply")}
        placeholder={t(isNote ? "Write a note for your colleagues" : "Write a reply")}
        onInput={(event) => changeDraft(state.id, { [draftOf(state.id).kind]: event.currentTarget.value })}
        onKeyDown={(event) => isPlainEnter(event) && hasKeyboard && submit(event)}
        onPaste={(event) => attach(pastedFiles(event))}
      />
      {!isNote && files.length > 0 && (
        <div class="attached">
          {files.map((file) => (
            <span key={file}>
              <bdi>{file.name}</bdi>
              <IconButton
                icon="close"
                label={t("Remove {name}", { name: file.name })}
                work={() => setFiles(files.filter((other) => other !== file))}
              />
            </span>
          ))}
        </div>
      )}
      <p class="problem" role="alert">
        {problem}
      </p>
      <div class="bar">
        <div class="tabs">
          {tab("reply", t("Reply"))}
          {tab("notes", t("Note"))}
        </div>
        {!isNote && (
          <div class="tools">
            {!state.closed && (
              <IconButton icon="clip" label={t("Attach a file")} work={() => picker.current?.click()} />
            )}
            {!state.closed && (
              <IconButton
                icon="note"
                label={t("Saved replies")}
                work={() => showDialog(t("Saved replies"), <ReplyPicker id={state.id} />).then(() => focus("reply"))}
              />
            )}
            {state.templates && (
              <IconButton
                icon="layers"
                label={t("Send a template")}
                work={() => showDialog(t("Send a template"), <TemplateForm state={state} />)}
              />
            )}
          </div>
        )}
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget: input }) => {
            attach([...(input.files ?? [])]);
            input.value = "";
          }}
        />
        <p class="quiet">{isNote ? t("Only staff see notes.") : consequence(state)}</p>
        <button type="submit" class="button primary" disabled={!isNote && Boolean(state.closed)}>
          {t(isNote ? "Add note" : "Send")}
        </button>
      </div>
    </form>
  );
}

function consequence(state: Snapshot): string {
  if (state.closed) return t("This conversation is closed. You can still add a note.");
  if ((state.window_closes_at ?? Number.POSITIVE_INFINITY) < Date.now()) {
    return t(
      state.templates
        ? "The time for replies has passed. Send a template, and reply when they answer."
        : "The time for replies has passed. The visitor must write first.",
    );
  }
  if (state.handoff !== "human") return t("Replying takes over from {name}.", { name: session.agent });
  return state.owner === session.name
    ? t("Sends on {name}.", { name: channelName(state.channel) })
    : t("{name} is answering too.", { name: state.owner ?? "" });
}

/** Why the channel cannot take it. The engine checks again, by its bytes. */
function refusal({ name, type, size }: File, limits: Schema<"Accepted">[], channel: string): string | undefined {
  const limit = limits.find(({ mimes }) => mimes.length === 0 || mimes.includes(SAME_TYPES[type] ?? type));
  if (size === 0) return t("{name} is empty.", { name });
  if (!limit)
    return t("{channel} does not take {name}. It takes {types}.", {
      channel,
      name,
      types: limits.flatMap(({ types }) => types).join(", "),
    });
  return size > limit.bytes_max
    ? t("{name} is too large. {channel} takes up to {n} MB.", { channel, name, n: Math.floor(limit.bytes_max / 1e6) })
    : undefined;
}
