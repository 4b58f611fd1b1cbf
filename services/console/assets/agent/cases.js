// Flags and the workspace's cases, each with how preview and live last did on it.
/** @import { View } from "../core/types" */
/** @import { Case, Flag, Result, Status } from "./types" */
import { get, post, request } from "../core/api.js";
import { fill, h, sync } from "../core/dom.js";
import { count, moment } from "../core/format.js";
import { button, complain, dialog, empty, facts, fold, tag } from "../core/parts.js";

const AT_A_TIME = 3;
const TONES = { passed: "good", failed: "bad", inconclusive: "warn" };
const LEAD = "Each flagged reply is a test. A version that fails one which live passes cannot be published.";

/** @returns {View} */
export function openCases() {
  const list = h("div", "findings");
  const progress = h("p", { class: "quiet", role: "status" });
  /** @type {Case[]} */
  let cases = [];
  /** @type {Status} */
  let status;
  let gone = false;

  const draw = () => {
    const rows = cases.map((one) => ({
      key: one.name,
      data: [one, status.live, status.preview],
      draw: () => drawCase(one, status, { run: () => run([one]), remove: (flag) => remove(flag).then(load) }),
    }));
    const none = () => empty("flag", "No flags yet", "Choose Flag under a reply, and say what should have happened.");
    sync(list, rows.length ? rows : [{ key: "", data: "", draw: none }]);
    runAll.hidden = !rows.length;
  };
  const load = async () => {
    [cases, status] = await Promise.all([get("/cases"), get("/versions")]);
    draw();
  };
  const run = async (/** @type {Case[]} */ chosen) => {
    status = await get("/versions");
    const [waiting, version] = [[...chosen], status.preview];
    let [done, passed] = [0, 0];
    const work = async () => {
      for (let one = waiting.shift(); one && !gone; one = waiting.shift()) {
        fill(progress, `Running… ${done} of ${chosen.length} done.`);
        /** @type {Result | undefined} */
        const result = await post("/cases/run", { name: one.name, version }).catch(complain);
        if (result) cases.find(({ name }) => name === one.name)?.results.unshift(result);
        [done, passed] = [done + 1, passed + Number(result?.verdict === "passed")];
        draw();
      }
    };
    await Promise.all(Array.from({ length: AT_A_TIME }, work));
    fill(progress, `Preview passed ${passed} of ${count(chosen.length, "case")}.`);
  };
  const runAll = button("Run all on preview", () => run(cases), "primary");
  const head = h("div", "page-head", h("div", {}, h("h2", {}, "Flags"), h("p", "quiet", LEAD)), runAll);
  return {
    element: h("div", "page", head, h("div", "page-body", progress, list)),
    show: () => load().catch(complain),
    leave() {
      gone = true;
    },
  };
}

/** @param {string | null | undefined} text */
const said = (text) => !!text && h("p", { class: "words", dir: "auto" }, text);

/** @param {Case} one @param {Status} status @param {{ run(): unknown, remove(flag: Flag): unknown }} actions */
function drawCase({ name, flag, note, results }, status, { run, remove }) {
  const on = (/** @type {string} */ version) => results.filter((result) => result.version === version);
  const [latest] = on(status.preview);
  const isFile = flag?.id !== name;
  const head = h(
    "div",
    "finding-head",
    standing("Preview", on(status.preview)),
    standing("Live", on(status.live)),
    isFile && h("span", "id", `evals/${name}`),
    flag && h("span", "quiet", `Flagged by ${flag.by.name}, ${moment(flag.at)}`),
    flag && h("a", { href: `#/all/${flag.conversation}` }, "Open the conversation"),
  );
  const calls = latest?.calls.map((call) => `${call.tool} ${JSON.stringify(call.arguments)}`).join("\n");
  const outcome = facts([
    ["New reply", said(latest?.new_reply)],
    ["Calls", !!calls && h("pre", {}, calls)],
    ["Reason", said(latest?.reasons.join("\n"))],
  ]);
  return h(
    "article",
    { class: "panel finding", "aria-label": name },
    head,
    facts([
      ["Should happen", said(note)],
      ["Old reply", said(flag?.reply ?? latest?.old_reply)],
    ]),
    latest && (latest.verdict === "passed" ? fold(`The run of ${moment(latest.at)}`, outcome) : outcome),
    h("div", "buttons", button("Run", run), flag && !isFile && button("Remove flag", () => remove(flag), "plain")),
  );
}

/** @param {string} label @param {Result[]} runs Of one version, newest first. */
function standing(label, runs) {
  if (!runs.length) return tag(`${label}: not run`);
  const passed = runs.filter((run) => run.verdict === "passed").length;
  const mixed = passed > 0 && passed < runs.length ? ` (${passed} of ${runs.length} runs passed)` : "";
  return tag(`${label}: ${runs[0].verdict}${mixed}`, TONES[runs[0].verdict]);
}

/** @param {Flag} flag */
async function remove({ id }) {
  const warning = h("p", {}, "New versions are no longer tested for this mistake.");
  if (await dialog("Remove this flag?", warning, "Remove")) await request("DELETE", `/flags/${encodeURIComponent(id)}`);
}
