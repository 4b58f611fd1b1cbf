// A conversation in a few words, for its row and its heading.
import { whereOf } from "../core/accounts";
import { ago, type Snapshot, visitorName } from "../core/format";
import { Icon } from "../core/icons";
import { count, t } from "../core/language";
import { Tag } from "../core/parts";
import { session } from "../core/session";
import { staffApprovals } from "./lists";
import { NEEDS } from "./need-words";
import { isUnread } from "./unread";

const HUES = 5;

export function Avatar({ state }: { state: Snapshot }) {
  const initials = (state.name?.match(/(?<![\p{L}\p{M}])\p{L}/gu) ?? []).slice(0, 2).join("").toUpperCase();
  return (
    <span class={`avatar hue-${Number.parseInt(state.id.slice(-2), 16) % HUES}`} aria-hidden="true">
      {initials || <Icon name="person" />}
    </span>
  );
}

/** Who answers, unless it is simply the agent. */
export function standing(state: Snapshot) {
  if (state.closed) return <Tag>{t(state.unanswered ? "Closed unanswered" : "Closed")}</Tag>;
  if (state.handoff === "human") {
    return (
      <Tag tone="good">
        {state.owner === session.name ? t("With you") : t("With {name}", { name: state.owner ?? "" })}
      </Tag>
    );
  }
  return state.unanswered ? (
    <Tag tone="warn">{t(state.handoff === "waiting" ? "Waiting" : "Unanswered")}</Tag>
  ) : undefined;
}

export const optOut = (state: Snapshot) =>
  state.opted_out && <Tag>{t(state.opted_out === "all" ? "Opted out" : "No marketing")}</Tag>;

export function Row({ state, href, current }: { state: Snapshot; href: string; current: boolean }) {
  const unread = isUnread(state);
  return (
    <li>
      <a
        href={href}
        class={`row ${unread ? "unread" : ""}`}
        data-id={state.id}
        aria-current={current ? "page" : undefined}
      >
        <Avatar state={state} />
        <bdi class="name">{visitorName(state)}</bdi>
        <span class="when quiet">{ago(state.active_at)}</span>
        <bdi class="preview">{state.preview || t("No text")}</bdi>
        <span class="tags">
          <span class="quiet">{whereOf(state)}</span>
          {unread && <Tag tone="new">{t("Unread")}</Tag>}
          {standing(state)}
          {state.needs
            .filter((need) => need !== "requested")
            .map((need) => (
              <Tag key={need} tone="warn">
                {t(NEEDS[need].tag)}
              </Tag>
            ))}
          {optOut(state)}
          {state.rating === "bad" && <Tag tone="bad">{t("Bad rating")}</Tag>}
          {staffApprovals(state).length > 0 && <Tag tone="warn">{t("Approval")}</Tag>}
          {state.blocks > 0 && <Tag tone="bad">{count(state.blocks, "{n} block", "{n} blocks")}</Tag>}
          {state.errors > 0 && <Tag>{count(state.errors, "{n} error", "{n} errors")}</Tag>}
        </span>
      </a>
    </li>
  );
}
