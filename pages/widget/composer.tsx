import type { RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { pastedFiles } from "../shared/files";
import { isPlainEnter } from "../shared/scrolling";
import type { Chat } from "./chat";
import { fill } from "./labels";
import { FileChip, IconButton } from "./parts";

/** Where the visitor writes, and attaches files. */
export function Composer({ chat, field }: { chat: Chat; field: RefObject<HTMLTextAreaElement | null> }) {
  const [{ labels }, { drafts }, picker] = [chat, chat.session, useRef<HTMLInputElement>(null)];
  const { text, files } = drafts.shown.value;
  useLayoutEffect(() => {
    const { style } = field.current as HTMLTextAreaElement;
    style.height = "auto";
    // A closed chat has no height to measure.
    if (field.current?.scrollHeight) style.height = `${field.current.scrollHeight}px`;
  }, [text]);
  const andFocus = (action: () => void) => () => {
    action();
    field.current?.focus();
  };
  const submit = andFocus(() => chat.submit());
  return (
    <div
      class={text.trim() || files.length > 0 ? "composer ready" : "composer"}
      hidden={chat.connection.value === "forbidden"}
    >
      <p class="problem" role="alert">
        {chat.problem}
      </p>
      <div class="attachments">
        {files.map((file) => (
          <div class="attached">
            <FileChip name={file.name} />
            <IconButton
              name="close"
              label={fill(labels.detach, file.name)}
              act={andFocus(() => drafts.set({ files: files.filter((other) => other !== file) }))}
            />
          </div>
        ))}
      </div>
      <div class="field">
        <IconButton name="clip" label={labels.attach} act={() => picker.current?.click()} />
        <textarea
          ref={field}
          aria-label={labels.message}
          placeholder={labels.placeholder}
          rows={1}
          dir="auto"
          enterkeyhint="send"
          value={text}
          onInput={({ currentTarget }) => {
            chat.problem.value = "";
            drafts.set({ text: currentTarget.value });
          }}
          onPaste={(event) => chat.attach(pastedFiles(event))}
          onKeyDown={(event) => {
            if (!isPlainEnter(event)) return;
            event.preventDefault();
            submit();
          }}
        />
        <IconButton name="send" label={labels.send} act={submit} />
        <input
          ref={picker}
          type="file"
          multiple
          hidden
          onChange={({ currentTarget }) => {
            chat.attach([...(currentTarget.files ?? [])]);
            currentTarget.value = "";
            field.current?.focus();
          }}
        />
      </div>
    </div>
  );
}
