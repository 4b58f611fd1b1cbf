import { useRef } from "preact/hooks";
import type { Chat } from "./chat";
import { Icon } from "./parts";
import type { ItemOf } from "./types";

type Props = { chat: Chat; card: ItemOf<"card">; settlement?: ItemOf<"settled">["settlement"] };

/** A write that waits for the visitor's approval. Everything on it is plain text. */
export function Card({ chat, card, settlement }: Props) {
  const [node, { labels }] = [useRef<HTMLDivElement>(null), chat];
  const answered = chat.pending.value.some(
    ({ choice, state }) => choice?.endsWith(card.approval) && state !== "refused",
  );
  const choice = (look: string, verb: "approve" | "deny") => {
    const answer = () => {
      // A disabled button would drop the keyboard's place.
      node.current?.focus({ preventScroll: true });
      chat.session.outbox.add({ text: card[verb], choice: `${verb}:${card.approval}` });
      chat.jumps.value++;
    };
    return (
      <button type="button" class={look} disabled={answered || Boolean(settlement)} onClick={answer}>
        {card[verb]}
      </button>
    );
  };
  return (
    <div ref={node} class="card" role="group" tabindex={-1} aria-label={`${card.heading}: ${card.summary}`}>
      <p class="heading">
        <Icon name="shield" />
        {card.heading}
      </p>
      <p class="summary" dir="auto">
        {card.summary}
      </p>
      {card.command && (
        <pre class="command" dir="ltr">
          {card.command}
        </pre>
      )}
      {card.fields.length > 0 && (
        <dl>
          {card.fields.map(({ label, value }) => (
            <div>
              <dt>{label}</dt>
              <dd dir="auto">{value}</dd>
            </div>
          ))}
        </dl>
      )}
      <div class="choices">
        {choice("primary", "approve")}
        {choice("secondary", "deny")}
      </div>
      {settlement ? (
        <p class={`outcome ${settlement}`}>
          <Icon name={settlement === "approved" ? "tick" : "close"} />
          {labels[settlement]}
        </p>
      ) : (
        <div class="typed">
          <p class="code">
            {labels.code} <code>{card.code}</code>
          </p>
          <p>{card.footer}</p>
        </div>
      )}
    </div>
  );
}
