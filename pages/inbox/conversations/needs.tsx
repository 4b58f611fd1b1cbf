// What stays in sight above the box: why a conversation needs a person, and what they can do about it.
import type { Schema } from "../../shared/types";
import { confirm } from "../core/dialogs";
import { words } from "../core/engine-words";
import { moment, type Snapshot } from "../core/format";
import { type Phrase, t } from "../core/language";
import { Button, Fact, Facts, Id } from "../core/parts";
import { may } from "../core/session";
import { act } from "./actions";
import { staffApprovals } from "./lists";
import { NEEDS } from "./need-words";

export function Needs({ state, openHref }: { state: Snapshot; openHref?: string }) {
  const advice = state.needs.flatMap((need) => NEEDS[need].advice ?? []);
  if (state.closed && state.unanswered) advice.push("The visitor asked for a person, and none came.");
  const [approvals, awaited] = [staffApprovals(state), state.handoff === "waiting" && !state.closed];
  if (!(advice.length || approvals.length || state.unknown_writes.length || openHref)) return null;
  const reveal = (id: string) => {
    const card = document.getElementById(`approval-${id}`);
    card?.scrollIntoView({ block: "center" });
    card?.focus();
  };
  return (
    <div class="needs" role="group" aria-label={t("Needs a person")}>
      {state.unknown_writes.map((write) => (
        <UnknownWrite key={write.id} state={state} write={write} />
      ))}
      {approvals.map(({ id, card }) => (
        <div key={id} class="need">
          <p>
            <strong>{t("Awaits approval:")}</strong> <bdi>{card.summary}</bdi>
          </p>
          <Button work={() => reveal(id)}>{t("Show the request")}</Button>
        </div>
      ))}
      {advice.length > 0 && (
        <div class="need">
          <p>{advice.map((line) => t(line)).join(" ")}</p>
          {!awaited && (
            <Button work={() => act(state, "/conversations/{id}/dismiss", undefined)}>{t("Dismiss")}</Button>
          )}
        </div>
      )}
      {openHref && (
        <div class="need">
          <p>{t("The visitor has written again since this was closed.")}</p>
          <a class="button" href={openHref}>
            {t("Go to the open conversation")}
          </a>
        </div>
      )}
    </div>
  );
}

function UnknownWrite({ state, write }: { state: Snapshot; write: Schema<"UnknownWrite"> }) {
  const shown = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value));
  const details = Object.entries(write.arguments ?? {}).map(([name, value]) => `${words(name)}: ${shown(value)}`);
  const settle = (text: Phrase, ran: boolean) => {
    const warning = (
      <>
        <Facts>
          <Fact name={t("Reference")}>
            <Id>{write.id}</Id>
          </Fact>
        </Facts>
        <p>{t("The visitor can then ask for it again. They are not told, so write to them as well.")}</p>
      </>
    );
    const work = async () =>
      (await confirm(t(text), warning, t("Record it"))) && act(state, "/writes/{id}/settle", { ran }, write.id);
    return <Button work={work}>{t(text)}</Button>;
  };
  return (
    <div class="need">
      <p>
        <strong>{t("{name} may or may not have gone through.", { name: words(write.tool) })}</strong>{" "}
        <bdi>{[...details, moment(write.at)].join(" · ")}</bdi>.{" "}
        {t(
          may("supervisor")
            ? "Look it up in your own system. Until then it cannot be repeated."
            : "A supervisor must look it up.",
        )}
      </p>
      {may("supervisor") && (
        <div class="buttons">
          {settle("It went through", true)}
          {settle("It did not go through", false)}
        </div>
      )}
    </div>
  );
}
