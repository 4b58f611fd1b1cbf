// Sending a template: one from the account's approved list or, if that cannot be read, one typed by name.
import type { ComponentChildren } from "preact";
import { useMemo, useState } from "preact/hooks";
import { newId } from "../../shared/ids";
import type { Schema } from "../../shared/types";
import { get, post } from "../core/api";
import { closeDialog, DialogButtons } from "../core/dialogs";
import type { Snapshot } from "../core/format";
import { t } from "../core/language";
import { tellChange, useRead } from "../core/live";
import { Field, Form, Options, Words } from "../core/parts";
import { kept } from "../core/session";

type Approved = Schema<"ApprovedTemplate">;
type Values = Record<string, string>;

const VARIABLE = /\{\{\s*(\w+)\s*\}\}/g;
const variables = (text?: string | null) => [...new Set([...(text ?? "").matchAll(VARIABLE)].map(([, name]) => name))];
const last = () => kept<{ name: string; language: string }>("template");

export function TemplateForm({ state }: { state: Snapshot }) {
  const { data, error } = useRead(
    (signal) => get("/templates", { query: { account: state.account_id ?? "" }, signal }),
    [],
  );
  // Once someone is typing, a list that arrives late must not replace the form.
  const [typed, setTyped] = useState(false);
  if (error && !typed) setTyped(true);
  if (typed) return <ByName state={state} />;
  if (data?.length) return <FromList state={state} templates={data} />;
  return (
    <div class="stack">
      <p class="quiet">{t(data ? "This number has no approved template. Ask your developer for one." : "Loading…")}</p>
      <DialogButtons />
    </div>
  );
}

function FromList({ state, templates }: { state: Snapshot; templates: Approved[] }) {
  const { name: lastName, language: lastLanguage } = last().get();
  const usual = templates.findIndex(({ name, language }) => name === lastName && language === lastLanguage);
  const [[place, choose], [values, setValues]] = [useState(Math.max(0, usual)), useState<Values>({})];
  const { name, language, category, header, body, footer, buttons } = templates[place];
  const names = variables(body);
  const numbers = names.filter((name) => /^\d+$/.test(name)).sort((one, other) => Number(one) - Number(other));
  const takesHeader = header && (header.kind !== "text" || variables(header.text).length > 0);
  const links = buttons.filter(({ url }) => variables(url).length > 0);
  const filled = (text: string, key?: string) =>
    text.replace(VARIABLE, (whole, name) => values[key ?? `{{${name}}}`] || whole);
  const input = (key: string, label: string) => (
    <Field key={`${place} ${key}`} label={label}>
      <input
        required
        dir="auto"
        value={values[key] ?? ""}
        onInput={(event) => setValues({ ...values, [key]: event.currentTarget.value })}
      />
    </Field>
  );
  const template = () => ({
    name,
    language,
    parameters: numbers.map((number) => values[`{{${number}}}`]),
    named: Object.fromEntries(
      names.filter((name) => !numbers.includes(name)).map((name) => [name, values[`{{${name}}}`]]),
    ),
    header: takesHeader ? values.header : undefined,
    url_parameters: links.map((_, index) => values[`link ${index}`]),
  });
  const change = (chosen: string) => {
    choose(Number(chosen));
    setValues({});
  };
  return (
    <Sending state={state} template={template} service={category !== "marketing"}>
      <Field label={t("Template")}>
        <select onChange={(event) => change(event.currentTarget.value)}>
          <Options
            of={Object.fromEntries(templates.map((one, index) => [index, `${one.name} (${one.language})`]))}
            chosen={String(place)}
          />
        </select>
      </Field>
      <div class="sample">
        {header?.text && <strong dir="auto">{filled(header.text, "header")}</strong>}
        <Words>{filled(body)}</Words>
        {footer && <p class="quiet">{footer}</p>}
        {buttons.length > 0 && <p class="quiet">{buttons.map(({ label }) => `[${label}]`).join(" ")}</p>}
      </div>
      {takesHeader && input("header", t(header.kind === "text" ? "Heading" : "Web address of its file"))}
      {names.map((name) => input(`{{${name}}}`, `{{${name}}}`))}
      {links.map(({ url }, index) => input(`link ${index}`, t("End of the link {url}", { url: url ?? "" })))}
    </Sending>
  );
}

function ByName({ state }: { state: Snapshot }) {
  const template = ({ name, language, values }: Values) => {
    const parameters = values.split("\n").map((line) => line.trim());
    return { name: name.trim(), language: language.trim(), parameters: parameters.filter(Boolean) };
  };
  return (
    <Sending state={state} template={template}>
      <p class="quiet">{t("Use one that Meta has approved for your number.")}</p>
      <Field label={t("Template name")}>
        <input name="name" required defaultValue={last().get().name} autocapitalize="none" />
      </Field>
      <Field label={t("Its language, such as en_US")}>
        <input name="language" required defaultValue={last().get().language} autocapitalize="none" />
      </Field>
      <Field label={t("Its variables, one on each line")}>
        <textarea name="values" rows={3} dir="auto" />
      </Field>
      <label class="buttons check">
        <input name="service" type="checkbox" /> {t("It is not marketing")}
      </label>
    </Sending>
  );
}

type Props = {
  state: Snapshot;
  template(values: Values): Partial<Schema<"NewTemplate">> & { name: string; language: string };
  service?: boolean;
  children: ComponentChildren;
};

function Sending({ state, template: fill, service, children }: Props) {
  // One form sends one message, however often its answer is lost. A refusal is kept under its key, so that changes it.
  const sending = useMemo(() => ({ key: newId() }), []);
  const submit = async (values: Values) => {
    const template = fill(values);
    try {
      const message = { to: { conversation: state.id }, template, service: service ?? Boolean(values.service) };
      const sent = await post("/messages", message, sending);
      last().set({ name: template.name, language: template.language });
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
      {children}
    </Form>
  );
}
