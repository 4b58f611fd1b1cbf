import { fill, type Labels } from "./labels";
import { Icon } from "./parts";
import type { ItemOf } from "./types";

/** Commands that followed one another, folded under a header that counts them. */
export function Steps({ steps, labels }: { steps: ItemOf<"step">[]; labels: Labels }) {
  const blocked = steps.filter(({ outcome }) => outcome === "blocked").length;
  return (
    <details class="steps">
      <summary>
        <span>{fill(steps.length === 1 ? labels.step : labels.steps, steps.length)}</span>{" "}
        <strong class="failed">{blocked > 0 && fill(labels.stepsBlocked, blocked)}</strong>
      </summary>
      <ol>
        {steps.map(({ command, outcome }) => (
          <li class={outcome}>
            <code dir="ltr">{command}</code>
            <span>
              <Icon name={outcome === "done" ? "tick" : "close"} />
              {labels[outcome]}
            </span>
          </li>
        ))}
      </ol>
    </details>
  );
}

export const Block = ({ reason, labels }: { reason: string; labels: Labels }) => (
  <p class="block">
    <Icon name="shield" />
    <span>
      <b>{labels.block}</b> {reason}
    </span>
  </p>
);
