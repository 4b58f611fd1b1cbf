import type { Schema } from "../../shared/types";
import { get, post, remove } from "../core/api";
import { confirm, inform } from "../core/dialogs";
import { moment, time } from "../core/format";
import { type Phrase, t } from "../core/language";
import { useRead } from "../core/live";
import { toast } from "../core/notices";
import { Button, Field, Form, Options, Page, Panel, Problem, Submit, Table } from "../core/parts";
import type { Role } from "../core/session";

type Member = Schema<"Member">;

const PASSWORD_CHARS_MIN = 10;
export const ROLES: Record<Role, Phrase> = { agent: "Agent (staff)", supervisor: "Supervisor", developer: "Developer" };

export const NewPassword = ({ label }: { label: Phrase }) => (
  <Field label={t(label, { n: PASSWORD_CHARS_MIN })}>
    <input name="password" type="password" required minLength={PASSWORD_CHARS_MIN} autocomplete="new-password" />
  </Field>
);

export function Staff() {
  const { data, error, refresh } = useRead(
    (signal) => Promise.all([get("/staff", { signal }), get("/staff/links", { signal })]),
    [],
  );
  const [members = [], links = []] = data ?? [];
  const save = async ({ name, role, password }: Record<string, string>, form: HTMLFormElement) => {
    const taken = members.find((member) => member.name.toLowerCase() === name.trim().toLowerCase());
    const warning = t("The account gets this role and password, and is signed out everywhere.");
    if (taken && !(await confirm(t("Replace {name}?", taken), warning, t("Replace")))) return;
    toast(t("{name} can now sign in.", await post("/staff", { name, role: role as Role, password })));
    form.reset();
    refresh();
  };
  const roles = Object.fromEntries(Object.entries(ROLES).map(([role, name]) => [role, t(name)]));
  return (
    <Page
      title={t("Staff")}
      lead={t(
        "Agents answer visitors. Supervisors also approve changes and edit the business. Developers also manage staff and publish.",
      )}
    >
      <Problem error={error} />
      <Panel title={t("Accounts")}>
        {data && members.length === 0 && <p class="quiet">{t("There are no accounts yet. Make your own first.")}</p>}
        {members.length > 0 && (
          <Table label={t("Accounts")} heads={[t("Name"), t("Role"), t("Actions")]}>
            {members.map((member) => (
              <tr key={member.name}>
                <td>
                  <strong>{member.name}</strong>
                </td>
                <td>{roles[member.role]}</td>
                <td>
                  <div class="buttons">
                    <Button work={() => showLink(member).finally(refresh)}>{t("Sign-in link")}</Button>
                    <Button kind="plain" work={() => removeAccount(member).finally(refresh)}>
                      {t("Remove")}
                    </Button>
                  </div>
                </td>
              </tr>
            ))}
          </Table>
        )}
      </Panel>
      {links.length > 0 && (
        <Panel title={t("Access by link")}>
          <Table
            label={t("Access by link")}
            heads={[t("Name"), t("Role"), t("State"), t("Made by"), t("Until"), t("Actions")]}
          >
            {links.map(({ id, name, role, used, made_by, expires_at }) => (
              <tr key={id}>
                <td>{name}</td>
                <td>{roles[role]}</td>
                <td>{t(used ? "Signed in" : "Not used yet")}</td>
                <td>{made_by}</td>
                <td>{moment(expires_at)}</td>
                <td>
                  <div class="buttons">
                    <Button work={() => remove("/staff/links/{id}", id).finally(refresh)}>{t("End")}</Button>
                  </div>
                </td>
              </tr>
            ))}
          </Table>
        </Panel>
      )}
      <Panel title={t("Add an account, or change one")}>
        <Form
          class="form"
          submit={save}
          known={{ 409: "The last developer must stay one. Make another first." }}
          foot={<Submit>{t("Save account")}</Submit>}
        >
          <Field label={t("Name")}>
            <input name="name" required autocomplete="off" />
          </Field>
          <Field label={t("Role")}>
            <select name="role">
              <Options of={roles} />
            </select>
          </Field>
          <NewPassword label="Password ({n} characters or more)" />
        </Form>
      </Panel>
    </Page>
  );
}

async function showLink(member: Member): Promise<void> {
  const { path, expires_at } = await post("/staff/links", member);
  await inform(
    t("Sign-in link for {name}", member),
    <Field label={t("It works once, until {time}.", { time: time(expires_at) })}>
      <input readOnly value={location.origin + path} onFocus={(event) => event.currentTarget.select()} />
    </Field>,
  );
}

async function removeAccount(member: Member): Promise<void> {
  const warning = t(
    "They are signed out at once, and their conversations go back to Waiting. What they did stays on record.",
  );
  if (await confirm(t("Remove {name}?", member), warning, t("Remove"))) await remove("/staff/{name}", member.name);
}
