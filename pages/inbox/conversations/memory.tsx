// What the agent keeps about the visitor, for staff to correct or delete.
import { useState } from "preact/hooks";
import type { Schema } from "../../shared/types";
import { get, put, remove } from "../core/api";
import type { Snapshot } from "../core/format";
import { t } from "../core/language";
import { tellChange, useRead } from "../core/live";
import { Button, Form, Problem, Submit, Words } from "../core/parts";

const FACT_CHARS_MAX = 200;
const ROUTE = "/contacts/{contact}/memory/{id}";
const focus = (box: HTMLElement | null) => box?.focus();

export function Memory({ state }: { state: Snapshot }) {
  const { data, error } = useRead(
    (signal) => get("/contacts/{contact}/memory", { id: state.contact, signal }),
    [state.contact],
    { follows: (changed) => changed === state.id, gapMs: 1000 },
  );
  if (!data?.length) return <Problem error={error} />;
  return (
    <>
      <h3 class="eyebrow">{t("The agent remembers")}</h3>
      <ul class="stack memory">
        {data.map((fact) => (
          <Kept key={fact.id} fact={fact} state={state} />
        ))}
      </ul>
    </>
  );
}

function Kept({ fact, state }: { fact: Schema<"KeptFact">; state: Snapshot }) {
  const [step, setStep] = useState<"correct" | "delete">();
  const changed = (change: Promise<unknown>) =>
    change.then(() => setStep(undefined)).finally(() => tellChange(state.id));
  const cancel = (
    <Button kind="plain" work={() => setStep(undefined)}>
      {t("Cancel")}
    </Button>
  );
  if (step === "correct") {
    return (
      <li>
        <Form
          submit={({ text }) => changed(put(ROUTE, { text }, { id: state.contact, part: fact.id }))}
          foot={
            <div class="buttons">
              <Submit>{t("Save")}</Submit>
              {cancel}
            </div>
          }
        >
          <textarea
            name="text"
            aria-label={t("Fact")}
            defaultValue={fact.text}
            maxLength={FACT_CHARS_MAX}
            rows={3}
            dir="auto"
            required
            ref={focus}
          />
        </Form>
      </li>
    );
  }
  return (
    <li>
      <Words>{fact.text}</Words>
      {fact.subject && <p class="quiet">{t("signed in as {name}", { name: fact.subject })}</p>}
      {fact.corrected_by && <p class="quiet">{t("Corrected by {name}", fact.corrected_by)}</p>}
      {step === "delete" ? (
        <div class="buttons">
          {cancel}
          <Button work={() => changed(remove(ROUTE, state.contact, fact.id))}>{t("Delete for good")}</Button>
        </div>
      ) : (
        <div class="buttons">
          <Button kind="plain" work={() => setStep("correct")}>
            {t("Correct")}
          </Button>
          <Button kind="plain" work={() => setStep("delete")}>
            {t("Delete")}
          </Button>
        </div>
      )}
    </li>
  );
}
