import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, before, test } from "node:test";
import { assertAccessible, eventually, launch, PHONE, visit } from "./support/browser.js";
import { Engine } from "./support/engine.js";
import { json, serve } from "./support/http.js";

const QUESTION = "When do you open?";
const NOTE = "It should say <b>not bold</b> Tuesday";
const ADMIN_TOKEN = crypto.randomUUID();
const MANIFEST = {
  workspace: "tern-tea",
  business: { name: "Tern Tea" },
  agent: { instructions: "We open on Monday.", tools: ["cancel_order"] },
};
const CANCEL = "description: Cancel the order\neffect: write\nrequest: {method: POST, base_url: $env.SHOP, path: /x}";

let browser;
let model;
/** The model answers once this has settled. */
let held;
before(async () => {
  [browser, model] = await Promise.all([
    launch(),
    serve(({ body }) => Promise.resolve(held).then(() => complete(JSON.parse(body).messages))),
  ]);
});
after(() => Promise.all([browser.close(), model.stop()]));

/** Answers with a day in its instructions, Sunday before any other. As judge, it looks for the requirement's last word. */
function complete(messages) {
  const [system, last] = [messages[0].content, messages.at(-1).content];
  const [, wanted, ticket] = system.match(/Requirement: ".*?(\S+)"\n.*"ticket": "(\w+)"/s) ?? [];
  const message = {
    role: "assistant",
    content: `Come on ${system.match(/We open on (Sunday)/)?.[1] ?? system.match(/We open on (\w+)/)?.[1]}.`,
  };
  if (ticket) {
    const met = JSON.parse(last.slice(last.indexOf("{"))).new_reply.includes(wanted);
    message.content = JSON.stringify({ reason: `Looked for ${wanted}.`, ticket, met });
  } else if (last.endsWith("Cancel it")) {
    message.tool_calls = [{ id: "1", type: "function", function: { name: "cancel_order", arguments: "{}" } }];
  }
  return json({ choices: [{ message, finish_reason: "stop" }] });
}

async function startNats() {
  const store = mkdtempSync(join(tmpdir(), "prusik-nats-"));
  const server = spawn("nats-server", ["-js", "-sd", store, "-a", "127.0.0.1", "-p", "-1"]);
  const address = await new Promise((resolve, reject) => {
    server.on("error", reject).on("exit", reject);
    createInterface(server.stderr).on(
      "line",
      (line) => /client connections on/.test(line) && resolve(line.split(" ").pop()),
    );
  });
  const stop = async () => {
    if (server.kill("SIGKILL")) await once(server, "exit");
    rmSync(store, { recursive: true, force: true });
  };
  return {
    stop,
    settings: { PRUSIK_NATS: `nats://${address}`, PRUSIK_MASTER_KEY: randomBytes(32).toString("base64") },
  };
}

async function start(t, nats) {
  const settings = { PRUSIK_MODEL_URL: `${model.url}/v1`, PRUSIK_ADMIN_TOKEN: ADMIN_TOKEN, ...nats?.settings };
  let engine;
  t.after(() => Promise.all([engine?.stop(), nats?.stop()]));
  engine = await Engine.start({ manifest: MANIFEST, files: { "tools/cancel_order.yml": CANCEL }, settings });
  return engine;
}

async function signIn(t, engine, name, role, options) {
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
  const body = JSON.stringify({ name, role });
  const { path } = await (await fetch(`${engine.url}/api/v1/staff/links`, { method: "POST", headers, body })).json();
  const page = await visit(t, browser, engine.url + path, options);
  await page.getByRole("main").waitFor();
  return page;
}

const go = (page, engine, place) => page.goto(`${engine.url}/inbox#/${place}`);
const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
const refusal = (running) => running.then(assert.fail, ({ code, stdout, stderr }) => code === 1 && stdout + stderr);

function push(engine, from, to) {
  const path = join(engine.folder, "prusik.yml");
  writeFileSync(path, readFileSync(path, "utf8").replace(from, to));
  return engine.run("push");
}

for (const overNats of [false, true]) {
  test(`a reply flagged in the browser cannot ship again, ${overNats ? "over NATS" : "in one process"}`, async (t) => {
    const engine = await start(t, overNats ? await startNats() : undefined);
    const live = async () => (await engine.run("chat", "--new", QUESTION)).trim();
    await engine.run("publish");
    const { conversation } = JSON.parse(await engine.run("chat", "--json", QUESTION));

    const page = await signIn(t, engine, "Sam", "supervisor");
    await go(page, engine, `all/${conversation}`);
    await press(page, "Flag");
    await page.getByLabel("What should have happened?").fill(NOTE);
    await assertAccessible(page);
    await press(page, "Flag this reply");
    await page.getByText("Flagged.").waitFor();
    assert.match(await refusal(engine.run("eval")), /Come on Monday.*Looked for Tuesday/s);
    await go(page, engine, "flags");
    for (const text of [NOTE, "Preview: failed", "Flagged by Sam"]) await page.getByText(text).waitFor();
    await assertAccessible(page);

    await push(engine, "Monday", "Tuesday");
    await press(page, "Run all on preview");
    for (const text of ["Preview: passed", "Live: failed"]) await page.getByText(text).waitFor();
    await engine.run("publish");
    assert.equal(await live(), "Come on Tuesday.");

    await push(engine, "Tuesday", "Sunday");
    const developer = await signIn(t, engine, "Dev", "developer");
    await go(developer, engine, "versions");
    await press(developer, "Publish preview");
    await developer.getByText(/passes on live, and fails here/).waitFor();
    await assertAccessible(developer);
    await engine.run("publish", "--force");
    assert.equal(await live(), "Come on Sunday.");

    await developer.reload();
    await developer.getByText(/Forced past/).waitFor();
    await developer.getByRole("button", { name: /Roll back to/ }).click();
    await press(developer, "Roll back");
    await developer.getByRole("row", { name: /Rolled back.*Dev \(inbox\)/ }).waitFor();
    assert.equal(await live(), "Come on Tuesday.");
    await engine.run("replay", "--verify");
  });
}

test("the gate's refusal is announced on another page, and the typed description is kept", async (t) => {
  const engine = await start(t);
  await engine.run("publish");
  const { conversation } = JSON.parse(await engine.run("chat", "--json", QUESTION));
  await engine.run("flags", "add", conversation, "It should say Monday");
  const page = await signIn(t, engine, "Sam", "supervisor");
  await go(page, engine, "versions");
  const field = page.getByLabel("What the agent is told");
  await field.fill("We open on Sunday.");
  let answer;
  held = new Promise((resolve) => (answer = resolve));
  t.after(answer);
  await press(page, "Save description");
  await page.getByText("You can leave this page").waitFor();
  await go(page, engine, "waiting");
  await page.reload();
  answer();
  await page.getByRole("link", { name: "Your change was not made" }).click();
  await page.getByRole("row", { name: /Held back.*It should say Monday/ }).waitFor();
  assert.equal(await field.inputValue(), "We open on Sunday.");
});

test("Preview follows a push", async (t) => {
  const engine = await start(t);
  const page = await signIn(t, engine, "Sam", "supervisor");
  await go(page, engine, "preview");
  await page.getByText("You are talking to version").waitFor();
  await push(engine, "Monday", "Friday");
  const { preview } = await engine.api("GET", "/versions");
  await page.getByText(`You are talking to version ${preview}`).waitFor();
});

test("a supervisor on a phone tries the preview and edits the description, and cannot publish", async (t) => {
  const engine = await start(t);
  await engine.run("publish");
  await push(engine, "Monday", "Friday");
  const page = await signIn(t, engine, "Sam", "supervisor", PHONE);
  const say = async (text) => {
    await page.getByLabel("Your message").fill(text);
    await press(page, "Send");
  };
  await go(page, engine, "preview");
  await say(QUESTION);
  await page.getByText("Come on Friday.").waitFor();
  await say("Cancel it");
  await page.getByRole("button", { name: /: Cancel the order/ }).click();
  await page.getByText("Approved by visitor").waitFor();
  await assertAccessible(page);
  assert.equal((await engine.run("conversations", "--json")).trim(), "[]");
  await press(page, "Start over");
  await page.getByText("Write as a visitor would").waitFor();

  await go(page, engine, "versions");
  await page.getByText("differs in prusik.yml").waitFor();
  await page.getByLabel("What the agent is told").fill("Tea: <i>loose</i>\nand fresh");
  await press(page, "Save description");
  await page.getByRole("row", { name: /Description edited.*Sam/ }).waitFor();
  await assertAccessible(page);
  await eventually(() => page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), true);
  assert.match(await refusal(engine.run("push")), /Sam changed the business description.*<i>loose<\/i>/s);

  assert.equal(await page.getByRole("button", { name: "Publish preview" }).count(), 0);
  const forDevelopers = [
    ["versions/publish", { force: true }],
    ["versions/rollback", {}],
    ["cases/run", { name: "any", live_tools: true }],
    ["preview/messages", { id: "1", text: "Hi", phone: "+447700900123" }],
  ];
  const { csrf } = await (await page.request.get(`${engine.url}/api/v1/session`)).json();
  for (const [path, data] of forDevelopers) {
    const answer = await page.request.post(`${engine.url}/api/v1/${path}`, { data, headers: { "prusik-csrf": csrf } });
    assert.match((await answer.json()).error, /developer role/);
  }
});

test("a rule shows on past calls before it is published, and in the thread once it is live", async (t) => {
  const engine = await start(t);
  await engine.run("publish");
  await engine.run("chat", "Cancel it");
  const rule = `rules: {polite: {require: "said('please') && visitor.channel != '<b>'"}}`;
  writeFileSync(join(engine.folder, "tools/cancel_order.yml"), `${CANCEL}\n${rule}`);
  await engine.run("push");

  const page = await signIn(t, engine, "Sam", "supervisor");
  await go(page, engine, "versions");
  await page.getByText("1 call that cancel_order.polite would have stopped").click();
  await assertAccessible(page);
  await page
    .getByRole("region", { name: /would have stopped/ })
    .getByRole("link")
    .click();
  await page.getByText("cancel_order awaits approval").first().waitFor();

  await engine.run("publish");
  const { conversation } = JSON.parse(await engine.run("chat", "--json", "--new", "Cancel it"));
  await go(page, engine, `all/${conversation}`);
  await page.getByText("The rule polite of cancel_order is broken").waitFor();
  await page.locator("summary", { hasText: "polite" }).click();
  await page.getByText("said('please') && visitor.channel != '<b>'").waitFor();
  await assertAccessible(page);
});
