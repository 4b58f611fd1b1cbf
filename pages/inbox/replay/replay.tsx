// Steps through a conversation's events, with the state after each beside it.
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { conversationUrl, get } from "../core/api";
import { forReader } from "../core/engine-words";
import { duration, seconds } from "../core/format";
import { Icon } from "../core/icons";
import { t } from "../core/language";
import { useRead } from "../core/live";
import { IconButton, Problem } from "../core/parts";
import { place, useKeys } from "../core/place";
import { may } from "../core/session";
import { Lanes, type Step, toneOf } from "./lanes";
import { type Finding, Prompt, State, StepDetail } from "./panels";

export function Replay({ id, href }: { id: string; href: string }) {
  const { data, error } = useRead(
    (signal) =>
      Promise.all([
        get("/conversations/{id}/replay", { id, signal }),
        get("/explain", { query: { conversation: id }, signal }),
      ]),
    [id],
    { follows: (changed) => changed === id },
  );
  const at = Math.trunc(Number(place.value.query.get("at")));
  return data ? (
    <Player key={at} id={id} href={href} first={at} steps={data[0].timeline} findings={data[1]} />
  ) : (
    <Problem error={error} />
  );
}

type Props = { id: string; href: string; first: number; steps: Step[]; findings: Finding[] };

/** With no `first`, it starts at the first safeguard, or else at the end. */
function Player({ id, href, first, steps, findings }: Props) {
  const within = (seq: number) => Math.min(Math.max(seq, 1), steps.length);
  const [{ at, centred }, move] = useState({
    at: within(first || (steps.find((one) => one.safeguard)?.seq ?? steps.length)),
    centred: true,
  });
  const go = (seq: number, centred = false) => move({ at: within(seq), centred });
  const stepBy = (by: number) => move(({ at }) => ({ at: within(at + by), centred: false }));
  /** Goes round at either end. */
  const jump = (direction: 1 | -1) => {
    const marked = steps.filter((one) => one.safeguard).map((one) => one.seq);
    if (direction < 0) marked.reverse();
    go(marked.find((seq) => (seq - at) * direction > 0) ?? marked[0] ?? at, true);
  };
  useKeys({ ArrowLeft: () => stepBy(-1), ArrowRight: () => stepBy(1), "[": () => jump(-1), "]": () => jump(1) });

  const list = useRef<HTMLDivElement>(null);
  const rows = useMemo(() => steps.map((one) => <StepRow key={one.seq} step={one} go={go} />), [steps]);
  useLayoutEffect(() => {
    const [box, row] = [list.current as HTMLElement, list.current?.children[at - 1] as HTMLElement];
    // Set here, since drawing thousands of rows again for each step would be slow.
    row.setAttribute("aria-selected", "true");
    // It scrolls the list alone: on a phone, the page around it must stay put.
    const [outer, inner] = [box.getBoundingClientRect(), row.getBoundingClientRect()];
    const nearest = Math.min(0, inner.top - outer.top) || Math.max(0, inner.bottom - outer.bottom);
    box.scrollTop += centred ? inner.top - outer.top - (outer.height - inner.height) / 2 : nearest;
    return () => row.setAttribute("aria-selected", "false");
  }, [at]);
  const states = useRead(
    async (signal) => {
      const after = async (at: number) =>
        (await get("/conversations/{id}/replay", { id, query: { at }, signal })).state;
      const both = await Promise.all([after(within(at - 1)), after(at)]);
      // The address names the event, so it can be pasted to a colleague.
      if (location.hash.startsWith(href)) history.replaceState(null, "", `${href}?at=${at}`);
      return both;
    },
    [at],
  );
  const lastStates = useRef(states.data);
  lastStates.current = states.data ?? lastStates.current;
  const keyed = (event: KeyboardEvent) => {
    const seq = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 1, End: steps.length }[event.key];
    if (seq === undefined) return;
    event.preventDefault();
    go(seq);
  };
  const step = steps[at - 1];
  return (
    <div class="replay">
      <div class="replay-top">
        <div class="transport">
          <IconButton icon="first" label={t("First event")} work={() => go(1)} />
          <IconButton icon="left" label={t("Previous event")} work={() => stepBy(-1)} />
          <IconButton icon="right" label={t("Next event")} work={() => stepBy(1)} />
          <IconButton icon="last" label={t("Last event")} work={() => go(steps.length)} />
          <p class="position" role="status">
            {t("Event {at} of {n}", { at, n: steps.length })}
          </p>
          <button type="button" class="button plain" onClick={() => jump(1)}>
            <Icon name="shield" />
            {t("Next safeguard")}
          </button>
          {may("developer") && (
            <a class="button plain" href={conversationUrl(id, "export")}>
              <Icon name="download" />
              {t("Export")}
            </a>
          )}
        </div>
        <div>
          <Lanes steps={steps} step={step} go={go} />
        </div>
      </div>
      <div
        ref={list}
        class="steps scroll"
        role="listbox"
        tabIndex={0}
        aria-label={t("Events")}
        aria-activedescendant={`event-${at}`}
        onKeyDown={keyed}
      >
        {rows}
      </div>
      <div class="inspector" tabIndex={0} role="group" aria-label={t("Details")}>
        <section class="step-detail" aria-label={t("This event")}>
          <StepDetail step={step} findings={findings.filter((finding) => finding.seq === at)} />
          {may("developer") && steps.slice(0, at).some(({ kind }) => kind === "model_asked") && (
            <Prompt id={id} at={at} />
          )}
        </section>
        <section class="step-state" aria-label={t("State")} aria-busy={!states.data}>
          <Problem error={states.error} />
          {lastStates.current && <State before={lastStates.current[0]} after={lastStates.current[1]} steps={steps} />}
        </section>
      </div>
    </div>
  );
}

const StepRow = ({ step, go }: { step: Step; go(seq: number): void }) => (
  <div
    class={`step ${toneOf(step)} kind-${step.kind}`}
    id={`event-${step.seq}`}
    role="option"
    aria-selected="false"
    onClick={() => go(step.seq)}
  >
    <span class="seq">{step.seq}</span>
    <span class="dot" />
    <span class="line" lang="en">
      {forReader(step.line) || step.line.split(": ")[0]}
    </span>
    <span class="cost">{step.duration_ms ? duration(step.duration_ms) : seconds(step.at)}</span>
  </div>
);
