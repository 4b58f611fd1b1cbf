// The whole conversation at a glance: one lane for each party, and one mark for each event.
import { useMemo } from "preact/hooks";
import type { Schema } from "../../shared/types";
import { type Phrase, t } from "../core/language";

export type Step = Schema<"Step">;

const LANE_PX = 21;
/** Past this many, marks would overlap. */
const ROOMY_EVENTS_MAX = 90;

/** Each event goes to the first lane whose pattern matches its kind. */
const LANES: [Phrase, RegExp][] = [
  ["Visitor", /^(visitor_|attachments_|sign|left)/],
  ["Model", /^model_(asked|answered|failed)/],
  ["Tools", /^call_/],
  ["Checks", /^(rules_|question_|draft_|discarded|urls_|links_|amounts_|approval_requested|confirm_|token_)/],
  ["Sending", /^(queued|claimed|send_|resend_|status_|echo_|held_|window_|outreach_)/],
  ["People", /^(handoff_|taken_|assigned|released|staff_|approval_|prompted)/],
  ["Engine", /^/],
];

function laneIndex({ event, kind }: Step): number {
  const name = event.type === "queued" && event.author.type === "staff" ? "staff_" : kind;
  return LANES.findIndex(([, pattern]) => pattern.test(name));
}

export const laneOf = (step: Step): Phrase => LANES[laneIndex(step)][0];
export const toneOf = (step: Step): string =>
  step.safeguard ? "lane-safeguard" : `lane-${laneOf(step).toLowerCase()}`;

/** A slider lies over the drawing, so that it works by pointer, touch and keyboard. */
export function Lanes({ steps, step, go }: { steps: Step[]; step: Step; go(seq: number): void }) {
  const x = (seq: number) => `${((seq - 1) / Math.max(1, steps.length - 1)) * 100}%`;
  const y = (lane: number) => (lane + 0.5) * LANE_PX;
  const [height, size] = [LANES.length * LANE_PX, steps.length > ROOMY_EVENTS_MAX ? 2.5 : 4];
  const marks = useMemo(
    () => (
      <g>
        {LANES.map(([name], lane) => (
          <line key={name} class="rail" x1={0} x2="100%" y1={y(lane)} y2={y(lane)} />
        ))}
        {steps.slice(1).map((one, before) => (
          <line
            key={one.seq}
            class="path"
            x1={x(one.seq - 1)}
            x2={x(one.seq)}
            y1={y(laneIndex(steps[before]))}
            y2={y(laneIndex(one))}
          />
        ))}
        {steps.map((one) => (
          <circle
            key={one.seq}
            class={toneOf(one)}
            cx={x(one.seq)}
            cy={y(laneIndex(one))}
            r={one.safeguard ? size + 2 : size}
          />
        ))}
      </g>
    ),
    [steps],
  );
  return (
    <div class="lanes">
      <div class="lane-names" aria-hidden="true">
        {LANES.map(([name]) => (
          <span key={name}>{t(name)}</span>
        ))}
      </div>
      <div class="track">
        <svg height={height} aria-hidden="true">
          {marks}
          <rect class="future" height={height} width="110%" x={x(step.seq + 0.5)} />
          <line class="head" y1={0} y2={height} x1={x(step.seq)} x2={x(step.seq)} />
          <circle class="ring" r={8} cx={x(step.seq)} cy={y(laneIndex(step))} />
        </svg>
        <input
          type="range"
          min={1}
          max={steps.length}
          value={step.seq}
          aria-label={t("Event")}
          aria-valuetext={`${step.seq}: ${step.line}`}
          onInput={(event) => go(event.currentTarget.valueAsNumber)}
        />
      </div>
    </div>
  );
}
