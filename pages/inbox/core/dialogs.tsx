import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { t } from "./language";
import { Button, Submit } from "./parts";

type Asked = { title: string; content: ComponentChildren; closed(agreed: boolean): void };

const open = signal<Asked | undefined>(undefined);

/** Resolves when it closes, to whether it was agreed to. */
export const showDialog = (title: string, content: ComponentChildren): Promise<boolean> =>
  new Promise((closed) => {
    open.value = { title, content, closed };
  });

export const closeDialog = (agreed = false): void => document.querySelector("dialog")?.close(agreed ? "yes" : "");

/** With no `action`, there is only a button that closes. */
export const DialogButtons = ({ action }: { action?: string }) => (
  <div class="buttons">
    <Button work={() => closeDialog()}>{t(action ? "Cancel" : "Done")}</Button>
    {action && <Submit>{action}</Submit>}
  </div>
);

export const inform = (title: string, content: ComponentChildren): Promise<boolean> =>
  showDialog(
    title,
    <>
      {content}
      <DialogButtons />
    </>,
  );

export const confirm = (title: string, warning: ComponentChildren, action: string): Promise<boolean> =>
  showDialog(
    title,
    <>
      <div>{warning}</div>
      <div class="buttons">
        <Button work={() => closeDialog()}>{t("Cancel")}</Button>
        <Button kind="primary" work={() => closeDialog(true)}>
          {action}
        </Button>
      </div>
    </>,
  );

function Modal({ asked }: { asked: Asked }) {
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    element.current?.showModal();
  }, [asked]);
  const closed = () => {
    if (open.value === asked) open.value = undefined;
    asked.closed(element.current?.returnValue === "yes");
  };
  return (
    <dialog ref={element} aria-label={asked.title} onClose={closed}>
      <h2>{asked.title}</h2>
      {asked.content}
    </dialog>
  );
}

export const Dialogs = () => (open.value ? <Modal asked={open.value} /> : null);
