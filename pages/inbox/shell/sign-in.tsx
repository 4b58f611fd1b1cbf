import { useLayoutEffect, useRef } from "preact/hooks";
import { post } from "../core/api";
import { cause } from "../core/engine-words";
import { type Phrase, t } from "../core/language";
import { Field, Form, Submit } from "../core/parts";
import type { Session } from "../core/session";

const NEEDS_HTTPS: Phrase = "Signing in needs a secure address. Ask your developer for it.";

export function SignIn({ linkFault, signedIn }: { linkFault: unknown; signedIn(session: Session): void }) {
  const first = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    document.title = `${t("Sign in")} · Prusik`;
    first.current?.focus();
  }, []);
  return (
    <main class="sign-in">
      <Form
        class="panel"
        submit={async ({ name, password }) => signedIn(await post("/session", { name, password }))}
        known={{ 401: "The name or the password is wrong. Try again.", 403: NEEDS_HTTPS }}
        foot={<Submit>{t("Sign in")}</Submit>}
      >
        <img src="/inbox/assets/icon.svg" alt="" width={40} height={40} />
        <h1>{t("Sign in to Prusik")}</h1>
        <p class="problem" role="alert">
          {cause(linkFault, { 401: "This link has been used or has expired. Ask for a new one.", 403: NEEDS_HTTPS })}
        </p>
        <Field label={t("Name")}>
          <input ref={first} name="name" autocomplete="username" autocapitalize="none" required />
        </Field>
        <Field label={t("Password")}>
          <input name="password" type="password" autocomplete="current-password" required />
        </Field>
      </Form>
      <p class="quiet">{t("No account, or forgotten your password? Ask your developer.")}</p>
    </main>
  );
}
