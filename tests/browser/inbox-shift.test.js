import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { BAD_URL, enter, inThread, menuLink, press, REFUND, reply, rowIds, startDesk } from "./inbox-support.js";
import { eventually, launch, visit } from "./support/browser.js";

const PERSON = "I want to talk to a person";
const MARKUP = '<img src=x onerror="alert(1)"><svg onload="alert(2)">';
const PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";

let browser;
let desk;
before(async () => {
  browser = await launch();
  desk = await startDesk();
});
after(() => Promise.all([browser?.close(), desk?.stop()]));

test("a whole shift: a handoff arrives, then reply, note, approve, release, replay and close", async (t) => {
  const page = await desk.signIn(t, browser, "Ana");
  await page.getByText("Nobody is waiting").waitFor();
  const visitor = await desk.visitor(`say: Claim at ${BAD_URL}`, REFUND, PERSON);
  await eventually(() => page.title(), "(2) Waiting · Lantern Books");
  await page.getByRole("status").getByRole("link").waitFor();
  await eventually(() => rowIds(page), [visitor.id]);

  await page.keyboard.press("j");
  await inThread(page, PERSON);
  await page.keyboard.press("r");
  await page.keyboard.type("Hello, Ana **here**.");
  await page.keyboard.press("Enter");
  await eventually(async () => (await visitor.replies()).at(-1), "Hello, Ana **here**.");
  await page.locator(".by-staff .bubble strong").getByText("here").waitFor();
  await eventually(() => rowIds(page), []);
  await press(page, "Note");
  await page.keyboard.type("A regular.");
  await press(page, "Add note");
  await inThread(page, "Note by Ana");

  await menuLink(page, "Approvals").click();
  await page.locator(".row").click();
  await inThread(page, "Refund order 1042");
  assert.deepEqual(desk.refunds, []);
  await page.getByRole("button", { name: "Approve" }).dblclick();
  await inThread(page, "Approved by Ana");
  await eventually(() => desk.refunds, ["/orders/1042/refund"]);

  await menuLink(page, "Mine").click();
  await page.locator(".row").click();
  await press(page, "Release");
  await inThread(page, "Released to the agent by Ana (inbox)");
  await visitor.write("say: Wren is back.");
  await inThread(page, /^Wren is back/);
  assert.ok(!(await visitor.replies()).join().includes("A regular"));

  await page.locator(".safeguard", { hasText: BAD_URL }).first().getByRole("link").click();
  const [event, state] = ["This event", "State"].map((name) => page.getByRole("region", { name }));
  await event.locator("mark").getByText(BAD_URL).waitFor();
  assert.equal(await page.getByText("agent.links").count(), 0, "a supervisor is shown no manifest key");
  const { timeline } = await desk.api("GET", `/conversations/${visitor.id}/replay`);
  await press(page, "First event");
  for (const { seq, kind } of timeline) {
    await state.getByText(`State after event ${seq}`, { exact: true }).waitFor();
    const changed = { taken_over: "Ana", approval_requested: "Refund order 1042", released: "Wren" }[kind];
    if (changed) await state.locator("mark").getByText(changed).waitFor();
    await page.keyboard.press("ArrowRight");
  }
  assert.equal(await page.getByText("What the model saw").count(), 0);

  await press(page, "Close");
  await press(page, "Close it");
  await page.locator(".who").getByText("Closed").waitFor();
  await press(page, "Sign out");
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
});

test("two supervisors who act at once lose no reply, and see each other", async (t) => {
  const visitor = await desk.visitor('call: refund {"order": "7"}', PERSON);
  const names = ["Ana", "Ben"];
  const pages = await Promise.all(names.map((name) => desk.signIn(t, browser, name, `all/${visitor.id}`)));
  await Promise.all(pages.map((page, index) => reply(page, `From ${names[index]}`)));
  await eventually(async () => (await visitor.replies()).slice(-2).sort(), ["From Ana", "From Ben"]);
  for (const page of pages) for (const name of names) await inThread(page, `From ${name}`);
  const { owner } = await desk.api("GET", `/conversations/${visitor.id}`);
  const other = pages[1 - names.indexOf(owner)];
  await other.getByText(`${owner} is answering too.`).waitFor();

  await other.getByRole("textbox").fill("Half written");
  await press(pages[names.indexOf(owner)], "Deny");
  await inThread(other, `Denied by ${owner}`);
  await other.reload();
  assert.equal(await other.getByRole("textbox").inputValue(), "Half written");
  assert.ok(!desk.refunds.includes("/orders/7/refund"));
});

test("a visitor's markup stays text, and a file is never a page", async (t) => {
  const visitor = await desk.visitor(`say: ${MARKUP}`);
  await visitor.post("uploads", { name: `${MARKUP}.html`, mime: "text/html", data: btoa(MARKUP) });
  await visitor.post("uploads", { name: "dot.png", data: PNG });
  const page = await desk.signIn(t, browser, "Dev", `all/${visitor.id}`);
  await inThread(page, `say: ${MARKUP}`);
  await eventually(() => page.locator(".entries img").evaluateAll((all) => all.map((one) => one.naturalWidth)), [1]);
  await inThread(page, `${MARKUP}.html`);
  const { entries } = await desk.api("GET", `/conversations/${visitor.id}/thread`);
  for (const { media } of entries.flatMap((entry) => entry.attachments ?? []).filter((file) => file.media)) {
    const { headers } = await desk.fetch("GET", `/conversations/${visitor.id}/media/${media.id}`);
    assert.match(headers.get("content-type"), /^(image\/png|application\/octet-stream)$/);
    assert.match(headers.get("content-security-policy"), /sandbox/);
  }
  await page.keyboard.press("p");
  await press(page, "Last event");
  await page.getByText("What the model saw").click();
  await page.locator(".prompt").getByText(MARKUP).first().waitFor();
  assert.equal(await page.locator("main [onload], main img").count(), 0);
});

test("search and Explain find a blocked message, whose label outlasts a restart", async (t) => {
  const visitor = await desk.visitor("something forbidden in Zürich");
  const page = await desk.signIn(t, browser, "Ana", "blocked");
  await page.getByRole("searchbox").fill("ZURICH");
  await eventually(() => rowIds(page), [visitor.id]);
  await page.getByRole("searchbox").fill("words nobody wrote");
  await page.getByText("No match").waitFor();

  await menuLink(page, "Explain").click();
  await page.getByLabel("What was reported").fill("zurich");
  const local = new Date().toLocaleString("sv-SE", { timeZone: "Asia/Kolkata" }).slice(0, 16);
  await page.getByLabel("Around").fill(local.replace(" ", "T"));
  await press(page, "Explain");
  await page.getByText("1 finding,").waitFor();
  await page.locator(".finding", { hasText: "illicit" }).getByRole("link").click();
  await page.getByRole("link", { name: "Thread" }).click();
  await inThread(page, "the model never saw it");

  await desk.engine.kill();
  await page.getByText("Connection lost").waitFor();
  await reply(page, "Still here");
  await page.getByRole("alert").getByText("cannot be reached").waitFor();
  await desk.engine.serve();
  await visitor.write("After the restart");
  await inThread(page, /^After the restart/);
  await eventually(async () => (await visitor.replies()).filter((text) => text === "Still here").length, 1);
  await page.reload();
  await inThread(page, "the model never saw it");
});

test("many tabs stay live, and one in the background notifies", async (t) => {
  const first = await desk.signIn(t, browser, "Ben");
  await first.context().addInitScript(() => {
    document.hasFocus = () => false;
    window.notified = [];
    window.Notification = class {
      static permission = "granted";
      constructor(title) {
        window.notified.push(title);
      }
    };
  });
  const known = await desk.visitor(PERSON);
  let last;
  for (let tabs = 0; tabs < 7; tabs += 1) {
    last = await first.context().newPage();
    await last.goto(first.url());
    await last.locator(`[data-id=${known.id}]`).waitFor();
    await eventually(async () => (await last.title()).startsWith("("), true);
  }
  await first.close();
  const visitor = await desk.visitor(PERSON);
  await last.locator(`[data-id=${visitor.id}]`).waitFor();
  await eventually(() => last.evaluate(() => window.notified), ["A visitor is waiting for a person"]);
});

test("a link signs in once, to make an account, whose removal signs it out", async (t) => {
  const printed = await desk.engine.run("staff", "link", "first", "--role", "developer");
  const link = printed.match(/http\S+/)[0];
  const admin = await visit(t, browser, link);
  await menuLink(admin, "Staff").click();
  assert.ok(!admin.url().includes("link="));
  await admin.getByLabel("Name").fill("Zoë");
  await admin.getByLabel("Password").fill("a long password");
  await press(admin, "Save account");
  await admin.getByText("Zoë can now sign in.").waitFor();

  const page = await visit(t, browser, link);
  await page.getByRole("alert").getByText("has been used").waitFor();
  await enter(page, "zoë", "not the password");
  await page.getByRole("alert").getByText("is wrong").waitFor();
  await enter(page, "zoë", "a long password");
  await menuLink(page, "Explain").waitFor();
  assert.equal(await menuLink(page, "Staff").count(), 0);
  assert.equal(await page.evaluate(async () => (await fetch("/api/v1/staff")).status), 403);
  assert.equal(await page.evaluate(() => document.cookie), "");

  await admin.getByRole("row", { name: "Zoë" }).getByRole("button", { name: "Remove" }).click();
  await admin.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
  await page.getByRole("heading", { name: "Sign in" }).waitFor();
});
