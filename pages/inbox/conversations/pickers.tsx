// The dialogs of the box: a saved reply, and a template.
import { useMemo, useState } from "preact/hooks";
import { newId } from "../../shared/ids";
import { get, post } from "../core/api";
import { closeDialog, DialogButtons } from "../core/dialogs";
import type { Snapshot } from "../core/format";
import { t } from "../core/language";
import { tellChange, useRead } from "../core/live";
import { Field, Form, Problem } from "../core/parts";
import { kept } from "../core/session";
import { addToDraft } from "./drafts";

const folded = (text: string) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();

export function ReplyPicker({ id }: { id: string }) {
  const { data, error } = useRead((signal) => get("/replies", { signal }), []);
  const [typed, setTyped] = useState("");
  const choose = (text: string) => {
    addToDraft(id, "reply", text);
    closeDialog();
  };
  return (
    <div class="stack">
      <input
        type="search"
        aria-label={t("Search")}
        placeholder={t("Search")}
        onInput={(event) => setTyped(folded(event.currentTarget.value))}
      />
      <Problem error={error} />
      {data?.length === 0 && (
        <p class="quiet">{t("There are none yet. A supervisor adds them under Saved replies.")}</p>
      )}
      {data
        ?.filter(({ title, text }) => folded(`${title} ${text}`).includes(typed))
        .map(({ id, title, text }) => (
          <button key={id} type="button" class="choice" onClick={() => choose(text)}>
            <strong dir="auto">{title}</strong>
            <bdi class="preview">{text}</bdi>
          </button>
        ))}
      <DialogButtons />
    </div>
  );
}

export function TemplateForm({ state }: { state: Snapshot }) {
  const last = kept<{ name: string; language: string }>("template");
  // One form sends one message, however often its answer is lost. A refusal is kept under its key, so that changes it.
  const sending = useMemo(() => ({ key: newId() }), []);
  const submit = async ({ name, language, values, service }: Record<string, string>) => {
    const parameters = values.split("\n").map((line) => line.trim());
    const template = { name: name.trim(), language: language.trim(), parameters: parameters.filter(Boolean) };
    try {
      const sent = await post(
        "/messages",
        { to: { conversation: state.id }, template, service: Boolean(service) },
        sending,
      );
      last.set({ name: template.name, language: template.language });
      closeDialog();
      if (sent.conversation && sent.conversation !== state.id) location.assign(`#/all/${sent.conversation}`);
    } catch (error) {
      if ((error as { status?: number }).status === 409) sending.key = newId();
      throw error;
    } finally {
      tellChange(state.id);
    }
  };
  return (
    <Form
      submit={submit}
      known={{ 409: "The person has opted out of such messages." }}
      foot={<DialogButtons action={t("Send the template")} />}
    >
      <p class="quiet">{t("Use one that Meta has approved for your number.")}</p>
      <Field label={t("Template name")}>
        <input name="name" required defaultValue={last.get().name} autocapitalize="none" />
      </Field>
      <Field label={t("Its language, such as en_US")}>
        <input name="language" required defaultValue={last.get().language} autocapitalize="none" />
      </Field>
      <Field label={t("Its variables, one on each line")}>
        <textarea name="values" rows={3} dir="auto" />
      </Field>
      <label class="buttons check">
        <input name="service" type="checkbox" /> {t("It is not marketing")}
      </label>
    </Form>
  );
}
