import assert from "node:assert/strict";
import { text } from "node:stream/consumers";
import { after, before, test } from "node:test";
import { enter, PASSWORD } from "./inbox-support.js";
import { assertAccessible, eventually, launch, PHONE, visit } from "./support/browser.js";
import { Chat } from "./support/chat.js";
import { Engine } from "./support/engine.js";
import { startModel } from "./support/model.js";

const ADMIN_TOKEN = crypto.randomUUID();
const REASON = "Recursively deletes the whole work folder (/desk).";
const SCRIPT = "echo '<b>tidy</b>' > /output/report.html\nsh tidy.sh || true";

let browser;
let model;
let engine;
before(async () => {
  [browser, model] = await Promise.all([launch(), startModel()]);
  const manifest = {
    workspace: "lantern",
    business: { name: "Lantern Books" },
    agent: { name: "Wren", instructions: "Tidy files.", tools: ["terminal"] },
    auth: { public_key: "identity.pub" },
  };
  engine = await Engine.start({ manifest, settings: { ...model.settings, PRUSIK_ADMIN_TOKEN: ADMIN_TOKEN } });
  await admin("POST", "staff", { name: "Ana", role: "supervisor", password: PASSWORD });
});
after(() => Promise.all([browser?.close(), engine?.stop(), model?.stop()]));

const run = (command) => `call: terminal ${JSON.stringify({ command })}`;
const texts = async (locator) => (await locator.allTextContents()).map((words) => words.trim());

async function admin(method, path, body) {
  const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
  return (await fetch(`${engine.url}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) })).json();
}

async function assertDownloads(page, control) {
  const [download] = await Promise.all([page.waitForEvent("download"), control.click()]);
  assert.equal(download.suggestedFilename(), "report.html");
  assert.equal(await text(await download.createReadStream()), "<b>tidy</b>\n");
}

async function beforeAndAfterReload(page, check) {
  await check();
  await page.reload();
  await check();
}

test("the card, the three labels and the downloads show in the widget and the inbox", async (t) => {
  const page = await visit(t, browser, "about:blank", PHONE);
  await page.addInitScript((token) => (window.prusikOptions = { getToken: () => token }), engine.token("ines"));
  await page.goto(`${engine.url}/chat`);
  const chat = new Chat(page);
  const cards = page.getByRole("group", { name: "Run this command?" });

  await chat.write(run("sh other.sh"));
  await cards.getByRole("button", { name: "Deny" }).click();
  await page.getByText("You declined the request").first().waitFor();
  await chat.write(run(SCRIPT));
  await cards.nth(1).getByRole("button", { name: "Allow once" }).click();
  await chat.button("Download report.html").waitFor();
  await page.locator(".typing").waitFor({ state: "hidden" });
  await chat.ask(run("rm -rf /desk"), "command_blocked");
  await chat.ask("say: Anything else?", "Anything else?");

  await beforeAndAfterReload(page, async () => {
    await eventually(() => texts(page.locator(".steps summary")), ["1 step", "1 step 1 blocked by a safeguard"]);
    await eventually(() => texts(page.locator(".block")), [`A safeguard blocked a command. ${REASON}`]);
    assert.deepEqual(await texts(page.locator(".block + .bubble")), ["Result: command_blocked"]);
    assert.deepEqual(await texts(cards.locator("pre")), ["sh other.sh", SCRIPT]);
    await page.locator(".steps summary").last().click();
    assert.equal(await page.locator(".steps .blocked").innerText(), "rm -rf /desk\nBlocked");
    await assertDownloads(page, chat.button("Download report.html"));
  });
  await assertAccessible(page);

  const [{ id }] = (await admin("GET", "conversations")).conversations;
  const inbox = await visit(t, browser, `${engine.url}/inbox#/all/${id}`);
  await enter(inbox, "Ana");
  await beforeAndAfterReload(inbox, async () => {
    await eventually(() => texts(inbox.locator(".step-count")), ["1 step", "1 step 1 blocked by a safeguard"]);
    assert.deepEqual(await texts(inbox.locator(".tool summary .bad")), ["Command blocked"]);
    assert.deepEqual(await texts(inbox.locator(".entry .safeguard")), [`Command block ${REASON} See why`]);
    assert.deepEqual(await texts(inbox.locator(".entry:has(.safeguard) .bubble")), ["Result: command_blocked"]);
    assert.deepEqual(await texts(inbox.locator(".card pre")), ["sh other.sh", SCRIPT]);
    await assertDownloads(inbox, inbox.getByRole("link", { name: "report.html" }));
  });
  await assertAccessible(inbox);
});
