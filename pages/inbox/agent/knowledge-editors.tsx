// The dialogs in which a supervisor changes the knowledge. What was typed stays if the gate refuses it.
import type { ComponentChildren } from "preact";
import type { Schema } from "../../shared/types";
import { get, post } from "../core/api";
import { closeDialog, DialogButtons, showDialog } from "../core/dialogs";
import { t } from "../core/language";
import { Field, Form } from "../core/parts";
import { gateRuns, refusal, throughGate } from "./gate";

const QUESTION_CHARS_MAX = 120;
const TEXT_CHARS_MAX = 8000;

type Save = (values: Record<string, string>) => Promise<Schema<"Release">>;

function Editor({ save, children }: { save: Save; children: ComponentChildren }) {
  const submit = async (values: Record<string, string>, form: HTMLFormElement) => {
    await throughGate(await get("/versions"), () => save(values));
    if (refusal.value) throw refusal.value;
    // Another dialog may be open by now.
    if (form.isConnected) closeDialog(true);
  };
  return (
    <Form
      submit={submit}
      known={{ 409: "The change was not made. It would break a case, or a colleague came first. See Versions." }}
      foot={<DialogButtons action={t("Save")} />}
    >
      {children}
      <p class="quiet" role="status">
        {gateRuns.value
          ? t("Checking…")
          : t("Saving runs every case, and then changes live and preview. Links written here may be sent.")}
      </p>
    </Form>
  );
}

export const writeAnswer = (gap?: Schema<"Gap">) =>
  showDialog(
    t("Add an answer"),
    <Editor save={({ question, answer }) => post("/knowledge/answers", { question, answer, gap: gap?.id })}>
      <Field label={t("The question, with no names or personal details")}>
        <input
          name="question"
          required
          maxLength={QUESTION_CHARS_MAX}
          defaultValue={gap?.question.slice(0, QUESTION_CHARS_MAX)}
          dir="auto"
        />
      </Field>
      <Field label={t("The answer")}>
        <textarea name="answer" required rows={6} maxLength={TEXT_CHARS_MAX} dir="auto" />
      </Field>
    </Editor>,
  );

export const correct = ({ source, at, title, text: whole, written, url }: Schema<"FoundPassage">) =>
  showDialog(
    t("Correct a passage"),
    <Editor save={({ text }) => post("/knowledge/corrections", { source, at, replaces: written, text })}>
      {whole !== written && <p class="quiet words">{whole.split("\n")[0]}</p>}
      <Field label={title}>
        <textarea class="passage" name="text" rows={12} maxLength={TEXT_CHARS_MAX} defaultValue={written} dir="auto" />
      </Field>
      {url && <p class="quiet">{t("This comes from your website. Correct it there too.")}</p>}
    </Editor>,
  );
