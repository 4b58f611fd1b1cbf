import { get, post, Refusal, session } from "./core/api.js";
import { cause } from "./core/parts.js";
import { applyTheme } from "./shell/settings.js";
import { openShell } from "./shell/shell.js";
import { signIn } from "./shell/sign-in.js";

const LINK = "#link=";

async function enter() {
  const link = location.hash.startsWith(LINK) ? location.hash.slice(LINK.length) : undefined;
  if (link === undefined) {
    return get("/session").catch((error) =>
      signIn(error instanceof Refusal && error.status === 401 ? "" : cause(error)),
    );
  }
  history.replaceState(null, "", location.pathname);
  // A link that was used in this browser still leads in.
  return post("/session", { link }).catch((error) => get("/session").catch(() => signIn(cause(error))));
}

applyTheme();
// Opening a link in a tab that shows the inbox changes only the hash.
addEventListener("hashchange", () => location.hash.startsWith(LINK) && location.reload());
Object.assign(session, await enter());
openShell();
