import { createRef } from "preact";
import { fitToViewport } from "../shared/scrolling";
import type { Chat } from "./chat";
import { fill } from "./labels";
import { Panel } from "./panel";
import { Icon } from "./parts";

/** As in the stylesheet. */
const SMALL_SCREEN = "(max-width: 520px), (max-height: 480px)";

/** The button in the corner of a site, and the window that it opens. */
export function popupOf(chat: Chat) {
  const small = matchMedia(SMALL_SCREEN);
  const [dialog, launcher] = [createRef<HTMLDialogElement>(), createRef<HTMLButtonElement>()];
  const field = createRef<HTMLTextAreaElement>();
  const report = () => chat.setOpen(Boolean(dialog.current?.open));

  /** On a small screen it covers the page, so it is modal there. */
  function open() {
    if (!dialog.current?.open) dialog.current?.[small.matches ? "showModal" : "show"]();
    // On a touch screen, focusing the field would raise the keyboard over the conversation.
    if (!matchMedia("(pointer: coarse)").matches) field.current?.focus();
    report();
  }

  function close() {
    if (!dialog.current?.open) return;
    dialog.current.close();
    report();
    launcher.current?.focus();
  }

  /** Opens it as the last page left it, without taking the focus or covering the page. */
  function restore() {
    if (dialog.current) dialog.current.open = chat.wasOpen && !small.matches;
    report();
  }

  small.addEventListener("change", () => {
    if (!dialog.current?.open) return;
    dialog.current.close();
    open();
  });

  function View() {
    const [name, unread] = [fill(chat.labels.open, chat.settings.business), chat.unread.value];
    return (
      <>
        <button
          ref={launcher}
          type="button"
          class="launcher"
          aria-controls="chat"
          aria-expanded={chat.open.value}
          aria-label={unread > 0 ? `${name}. ${fill(chat.labels.unread, unread)}` : name}
          onClick={() => (dialog.current?.open ? close() : open())}
        >
          <Icon name="chat" />
          <Icon name="down" />
          {unread > 0 && <span class="badge">{unread > 9 ? "9+" : unread}</span>}
        </button>
        <dialog
          ref={dialog}
          id="chat"
          aria-label={name}
          onClose={report}
          onKeyDown={(event) => event.key === "Escape" && !event.isComposing && close()}
        >
          <Panel chat={chat} field={field} close={close} />
        </dialog>
      </>
    );
  }

  return { View, open, close, restore, fit: () => dialog.current && fitToViewport(dialog.current) };
}
