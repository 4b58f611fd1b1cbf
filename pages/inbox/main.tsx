import "./styles/index.css";
import { render } from "preact";
import { get, post, Refusal } from "./core/api";
import { setLanguage } from "./core/language";
import { type Session, session } from "./core/session";
import { applyTheme } from "./shell/account";
import { Shell, startShell } from "./shell/shell";
import { SignIn } from "./shell/sign-in";

const LINK = "#link=";

const signIn = (fault?: unknown): Promise<Session> =>
  new Promise((resolve) => render(<SignIn linkFault={fault} signedIn={resolve} />, document.body));

function enter(): Promise<Session> {
  const link = location.hash.startsWith(LINK) ? location.hash.slice(LINK.length) : undefined;
  if (link === undefined) {
    return get("/session").catch((error) =>
      signIn(error instanceof Refusal && error.status === 401 ? undefined : error),
    );
  }
  history.replaceState(null, "", location.pathname);
  // A link that was used in this browser still leads in.
  return post("/session", { link }).catch((error) => get("/session").catch(() => signIn(error)));
}

applyTheme();
setLanguage();
// Opening a link in a tab that shows the inbox changes only the hash.
addEventListener("hashchange", () => location.hash.startsWith(LINK) && location.reload());
Object.assign(session, await enter());
setLanguage(session.language);
startShell();
render(<Shell />, document.body);
