import { Fragment } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { useEnd } from "../../shared/scrolling";
import type { Answer, Schema } from "../../shared/types";
import { get } from "../core/api";
import { day } from "../core/format";
import { type Phrase, t } from "../core/language";
import { useRead } from "../core/live";
import { Button } from "../core/parts";
import { EntryView } from "./entries";
import { staffApprovals } from "./lists";
import { outgoingOf } from "./outgoing";
import { Pending } from "./pending";
import { isStep, OutputFiles, StepsHeader } from "./terminal";

export type Thread = Answer<"get", "/conversations/{id}/thread">;

const PAGE_ENTRIES = 100;
/** A reader at the end of a thread that is this many screens long no longer needs its earlier pages. */
const SCREENS_KEPT = 3;
const DOING: Record<Schema<"WaitingFor">, Phrase> = {
  tool: "Waiting for a tool…",
  model: "The agent is writing…",
  check: "The agent is writing…",
  attachment: "Reading a file…",
  guardrail: "Checking the message…",
  burst: "Waiting for the visitor to finish writing…",
  window: "Waiting for the visitor to answer the template…",
  confirmation: "Waiting to learn whether a message left…",
  retry: "Waiting to try a send again…",
  send: "Sending…",
  callback: "Waiting for a tool…",
};

const joined = (earlier: Thread, later: Thread): Thread => ({
  ...later,
  entries: [...earlier.entries, ...later.entries],
  html: { ...earlier.html, ...later.html },
  quoted: { ...earlier.quoted, ...later.quoted },
  earlier: earlier.earlier,
});

/** Reads the latest page, and again each earlier one in use, since an old message can be edited, unsent or settled. */
export function useThread(id: string) {
  /** `from` is the oldest entry that the reader wants. `isDone` says that they are far below it. */
  const reader = useRef({ from: Number.POSITIVE_INFINITY, isDone: (): boolean => false }).current;
  const read = async (signal: AbortSignal, shown?: Thread) => {
    const page = (before?: number) =>
      get("/conversations/{id}/thread", { id, query: { limit: PAGE_ENTRIES, before }, signal });
    let thread = await page();
    const lacksWanted = (shown?.earlier ?? 0) > reader.from;
    if (thread.state.seq === shown?.state.seq && !lacksWanted) return shown;
    if (!lacksWanted) reader.from = (!reader.isDone() && shown?.entries[0]?.seq) || Number.POSITIVE_INFINITY;
    const lacksCard = () =>
      staffApprovals(thread.state).some(
        ({ id }) => !thread.entries.some((entry) => entry.type === "card" && entry.card.approval === id),
      );
    while (thread.earlier && (thread.earlier > reader.from || lacksCard()))
      thread = joined(await page(thread.earlier), thread);
    return thread;
  };
  return { ...useRead(read, [id], { follows: (changed) => changed === id }), reader };
}

export function ThreadPane({
  thread,
  reading,
  href,
}: {
  thread: Thread;
  reading: ReturnType<typeof useThread>;
  href: string;
}) {
  const { state, entries } = thread;
  const { scroller, following, toEnd } = useEnd();
  const top = useRef<HTMLDivElement>(null);
  const pending = outgoingOf(state.id);
  reading.reader.isDone = () =>
    following.current && (scroller.current?.scrollHeight ?? 0) > SCREENS_KEPT * (scroller.current?.clientHeight ?? 0);
  const showEarlier = () => {
    reading.reader.from = (thread.earlier ?? 0) - 1;
    reading.refresh();
  };

  // What the reader sees stays where it is while entries are added above it.
  const anchor = scroller.current?.querySelector(".entries > [class*=is-]");
  const anchorTop = anchor?.getBoundingClientRect().top ?? 0;
  useLayoutEffect(() => {
    if (following.current) toEnd();
    else if (anchor?.isConnected) scroller.current?.scrollBy(0, anchor.getBoundingClientRect().top - anchorTop);
  }, [thread]);
  useLayoutEffect(() => (pending.length ? toEnd() : undefined), [pending.at(-1)?.key]);
  useEffect(() => {
    if (!top.current) return;
    const nearTop = new IntersectionObserver((seen) => seen.at(-1)?.isIntersecting && showEarlier(), {
      root: scroller.current,
    });
    nearTop.observe(top.current);
    return () => nearTop.disconnect();
  }, [thread.earlier]);

  const shown = entries.filter((entry) => entry.type !== "verdict" || entry.safeguard);
  return (
    <div ref={scroller} class="thread scroll" tabIndex={0} role="group" aria-label={t("Thread")}>
      <div>
        {thread.earlier ? (
          <div ref={top} class="earlier">
            <Button work={showEarlier}>{t("Show earlier messages")}</Button>
          </div>
        ) : null}
        <div class="entries" role="log" aria-label={t("Messages")}>
          {shown.map((entry, index) => (
            <Fragment key={entry.seq}>
              {(index === 0 || day(shown[index - 1].at) !== day(entry.at)) && <p class="day">{day(entry.at)}</p>}
              {isStep(entry) && !isStep(shown[index - 1]) && <StepsHeader following={shown.slice(index)} />}
              <EntryView entry={entry} thread={thread} href={href} />
            </Fragment>
          ))}
        </div>
        <Pending messages={pending} entries={entries} />
        {state.subject && (
          <OutputFiles id={state.id} ended={entries.findLast((entry) => isStep(entry) && entry.answer)?.seq} />
        )}
        <p class="doing quiet">{state.waiting_for && t(DOING[state.waiting_for])}</p>
      </div>
    </div>
  );
}
