import type { Chat } from "./chat";
import type { ItemOf } from "./types";

/** What can be tapped under a reply: its options, until the visitor has answered, or its link. All is plain text. */
export function Options({ chat, reply }: { chat: Chat; reply: ItemOf<"reply"> }) {
  const [{ options, link }, items] = [reply, chat.items.value];
  const isOpen =
    items.indexOf(reply) > items.findLastIndex(({ type }) => type === "visitor") &&
    chat.pending.value.every(({ state }) => state === "refused");
  const take = ({ currentTarget }: Event, text: string, choice?: string) => {
    // A disabled button would drop the keyboard's place.
    (currentTarget as Element).parentElement?.focus({ preventScroll: true });
    chat.session.outbox.add({ text, choice });
    chat.jumps.value++;
  };
  return options || link ? (
    <div class="options" role="group" tabindex={-1} aria-label={reply.text}>
      {options?.map(({ id, label, description }) => (
        <button type="button" dir="auto" disabled={!isOpen} onClick={(event) => take(event, label, id)}>
          {label} {description && <small>{description}</small>}
        </button>
      ))}
      {link && (
        <a href={link.url} target="_blank" rel="noopener noreferrer" dir="auto">
          {link.label}
        </a>
      )}
    </div>
  ) : null;
}
