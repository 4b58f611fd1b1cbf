/** @import { Member, View } from "../core/types" */
import { get, post, request } from "../core/api.js";
import { fill, h } from "../core/dom.js";
import { time, words } from "../core/format.js";
import { button, complain, dialog, field, once, select, table, toast } from "../core/parts.js";

const PASSWORD_CHARS_MIN = 10;
const LEAD =
  "Supervisors work in conversations. Developers also manage staff and secrets, export recordings and see prompts.";

/** @returns {View} */
export function openStaff() {
  const list = h("div");
  /** @type {Member[]} */
  let members = [];
  const load = async () => {
    members = await get("/staff");
    const rows = members.map((member) => [
      h("strong", {}, member.name),
      words(member.role),
      h(
        "div",
        "buttons",
        button("Sign-in link", () => showLink(member)),
        button("Remove", () => remove(member).then(load), "plain"),
      ),
    ]);
    const none = h("p", "quiet", "There are no accounts yet. Make your own first.");
    fill(list, rows.length ? table("Accounts", ["Name", "Role", "Actions"], rows) : none);
  };
  const name = h("input", { required: true, autocomplete: "off" });
  const role = select({ supervisor: "Supervisor", developer: "Developer" });
  const password = h("input", {
    type: "password",
    required: true,
    minlength: PASSWORD_CHARS_MIN,
    autocomplete: "new-password",
  });
  const save = async () => {
    const taken = members.find((member) => member.name.toLowerCase() === name.value.trim().toLowerCase());
    const warning = h("p", {}, "The account gets this role and password, and is signed out everywhere.");
    if (taken && !(await dialog(`Replace ${taken.name}?`, warning, "Replace"))) return;
    const saved = await post("/staff", { name: name.value, role: role.value, password: password.value });
    toast(`${saved.name} can now sign in.`);
    form.reset();
    await load();
  };
  const form = h(
    "form",
    { class: "form", onsubmit: once(save) },
    field("Name", name),
    field("Role", role),
    field(`Password (${PASSWORD_CHARS_MIN} characters or more)`, password),
    h("button", "button primary", "Save account"),
  );
  const body = h(
    "div",
    "page-body",
    h("section", "panel", h("h3", {}, "Accounts"), list),
    h("section", "panel", h("h3", {}, "Add an account, or change one"), form),
  );
  const head = h("div", "page-head", h("div", {}, h("h2", {}, "Staff"), h("p", "quiet", LEAD)));
  return { element: h("div", "page", head, body), show: () => load().catch(complain) };
}

/** @param {Member} member */
async function showLink(member) {
  const { path, expires_at } = await post("/staff/links", member);
  const link = h("input", { readonly: true, value: location.origin + path });
  link.addEventListener("focus", () => link.select());
  await dialog(`Sign-in link for ${member.name}`, field(`It works once, until ${time(expires_at)}.`, link));
}

/** @param {Member} member */
async function remove({ name }) {
  const warning = h("p", {}, "They are signed out at once. What they did stays on record.");
  if (await dialog(`Remove ${name}?`, warning, "Remove")) await request("DELETE", `/staff/${encodeURIComponent(name)}`);
}
