// Who the visitor is, beside their thread.
import { accountOf } from "../core/accounts";
import { closeDialog } from "../core/dialogs";
import { channelName, moment, money, type Snapshot } from "../core/format";
import { t } from "../core/language";
import { Fact, Facts, Tag } from "../core/parts";
import { Memory } from "./memory";
import { RATINGS } from "./notice-words";
import type { Thread } from "./thread";

export function Contact({
  thread: { state, cost },
  others,
  listHref,
}: {
  thread: Thread;
  others: Snapshot[];
  listHref: string;
}) {
  const consent =
    state.opted_out === "all"
      ? "Wants no messages that you start"
      : state.opted_out
        ? "Wants no marketing"
        : "Has not opted out";
  return (
    <div class="contact stack">
      <Facts>
        <Fact name={t("Name")}>{state.name && <bdi>{state.name}</bdi>}</Fact>
        <Fact name={t("Phone")}>{state.phone && <a href={`tel:${state.phone}`}>{state.phone}</a>}</Fact>
        <Fact name={t("Signed in as")}>{state.subject}</Fact>
        <Fact name={t("Channel")}>{channelName(state.channel)}</Fact>
        <Fact name={t("Account")}>{accountOf(state)}</Fact>
        <Fact name={t("Consent")}>{t(consent)}</Fact>
        <Fact name={t("Started")}>{moment(state.opened_at)}</Fact>
        <Fact name={t("Follow-up")}>{state.follow_up_at && moment(state.follow_up_at)}</Fact>
        <Fact name={t("Rating")}>{state.rating && t(RATINGS[state.rating])}</Fact>
        <Fact name={t("Model cost")}>{cost != null && money(cost)}</Fact>
      </Facts>
      <Memory state={state} />
      <h3 class="eyebrow">{t("Other conversations")}</h3>
      {others.length === 0 && <p class="quiet">{t("This is their first.")}</p>}
      <ul class="stack">
        {others.map((other) => (
          <li key={other.id}>
            <a href={`${listHref}/${other.id}`} onClick={() => closeDialog()}>
              <span>
                {[moment(other.opened_at), accountOf(other)].filter(Boolean).join(" · ")}{" "}
                {!other.closed && <Tag tone="good">{t("Open")}</Tag>}
              </span>
              <bdi class="preview">{other.preview || t("No text")}</bdi>
            </a>
          </li>
        ))}
      </ul>
    </div>
  );
}
