/** @import { Session } from "../core/types" */
import { post } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { cause, field, once } from "../core/parts.js";

/** Shows the form until someone signs in. @param {string} [problem] @returns {Promise<Session>} */
export function signIn(problem) {
  const name = h("input", { name: "name", autocomplete: "username", autocapitalize: "none", required: true });
  const password = h("input", { name: "password", type: "password", autocomplete: "current-password", required: true });
  const alert = h("p", { class: "problem", role: "alert" }, problem);
  return new Promise((resolve) => {
    const submit = once(
      async () => resolve(await post("/session", { name: name.value, password: password.value })),
      (error) => {
        fill(alert, cause(error));
        password.select();
      },
    );
    const form = h(
      "form",
      { class: "panel", onsubmit: submit },
      h("img", { src: "/inbox/assets/icon.svg", alt: "", width: 40, height: 40 }),
      h("h1", {}, "Sign in to Prusik"),
      field("Name", name),
      field("Password", password),
      alert,
      h("button", "button primary", "Sign in"),
    );
    const first = h(
      "p",
      "quiet",
      "No account yet? A developer makes one with ",
      h("code", {}, "prusik staff add"),
      ".",
    );
    document.title = "Sign in · Prusik";
    fill(document.body, h("main", "sign-in", form, first));
    name.focus();
  });
}
