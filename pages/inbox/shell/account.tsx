// The foot of the menu: who is signed in, and their settings.
import { hasUnsent } from "../conversations/outgoing";
import { put, remove } from "../core/api";
import { closeDialog, confirm, DialogButtons, inform, showDialog } from "../core/dialogs";
import { LANGUAGES, type Language, language, type Phrase, t } from "../core/language";
import { complain, toast } from "../core/notices";
import { Fact, Facts, Field, Form, IconButton, Options, useOnce } from "../core/parts";
import { forgetKept, session } from "../core/session";
import { NewPassword, ROLES } from "../staff/staff";

const THEME = "prusik-theme";
/** Whatever changes a conversation takes Alt, so that typing into the wrong place does no harm. */
const SHORTCUTS: [Phrase, ...string[]][] = [
  ["Go to a page of the menu", "1", "2", "…"],
  ["Next and previous conversation", "J", "K"],
  ["Search", "/"],
  ["Write a reply, or a note", "R", "N"],
  ["Send", "Enter"],
  ["Take over", "Alt T"],
  ["Release to the agent", "Alt R"],
  ["Switch between thread and replay", "P"],
  ["Previous and next event", "←", "→"],
  ["Previous and next safeguard", "[", "]"],
  ["Leave a text box", "Esc"],
];

export const showShortcuts = () =>
  inform(
    t("Keyboard shortcuts"),
    <Facts class="shortcuts">
      {SHORTCUTS.map(([what, ...keys]) => (
        <Fact key={what} name={t(what)}>
          {keys.map((key) => (
            <kbd key={key}>{key}</kbd>
          ))}
        </Fact>
      ))}
    </Facts>,
  );

export function applyTheme(): void {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME) ?? "";
}

/** Switching back to the system's scheme follows the system again. */
function switchTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const next = (localStorage.getItem(THEME) ?? system) === "dark" ? "light" : "dark";
  if (next === system) localStorage.removeItem(THEME);
  else localStorage.setItem(THEME, next);
  applyTheme();
}

async function askToNotify(): Promise<void> {
  const allowed = "Notification" in window && (await Notification.requestPermission()) === "granted";
  toast(
    t(
      allowed
        ? "You get a notification when someone waits."
        : "This browser blocks notifications. Allow them in its settings for this site.",
    ),
  );
}

async function signOut(): Promise<void> {
  if (
    hasUnsent() &&
    !(await confirm(t("Sign out?"), t("A message of yours has not been sent, and would be dropped."), t("Sign out")))
  )
    return;
  await remove("/session");
  forgetKept();
  location.replace(location.pathname);
}

function Settings() {
  const choose = (chosen: string) =>
    put("/session/language", { language: chosen as Language }).then(() => location.reload(), complain);
  const change = async ({ current, password }: Record<string, string>) => {
    Object.assign(session, await put("/session/password", { current, password }, { replacesSession: true }));
    closeDialog();
    toast(t("Your password is changed, and your other sessions have ended."));
  };
  return (
    <div class="stack">
      <Field label={t("Language")}>
        <select onChange={(event) => choose(event.currentTarget.value)}>
          <Options of={LANGUAGES} chosen={language} />
        </select>
      </Field>
      <Form
        submit={change}
        known={{
          403: "Your current password is wrong. Try again.",
          409: "You have no account, so no password. Ask a developer for one.",
        }}
        foot={<DialogButtons action={t("Change password")} />}
      >
        {session.by_password && (
          <Field label={t("Current password")}>
            <input name="current" type="password" autocomplete="current-password" required />
          </Field>
        )}
        <NewPassword label="New password ({n} characters or more)" />
      </Form>
    </div>
  );
}

export const Account = () => (
  <div class="account">
    <p>
      <strong>{session.name}</strong>
      <span class="quiet">{t(ROLES[session.role])}</span>
    </p>
    <IconButton icon="person" label={t("Your account")} work={() => showDialog(t("Your account"), <Settings />)} />
    <IconButton icon="bell" label={t("Turn on notifications")} work={askToNotify} />
    <IconButton icon="theme" label={t("Switch between light and dark")} work={switchTheme} />
    <IconButton icon="keys" label={t("Keyboard shortcuts")} work={showShortcuts} />
    <IconButton icon="out" label={t("Sign out")} work={useOnce(signOut)} />
  </div>
);
