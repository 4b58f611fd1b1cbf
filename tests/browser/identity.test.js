import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { eventually, launch, visit } from "./support/browser.js";
import { Chat } from "./support/chat.js";
import { startShop, TROUBLE } from "./support/shop.js";

const LIST = "call: list_orders {}";
/** So short that the widget asks for another before each message. */
const SHORT_LIFE_SECONDS = 30;

let browser;
let shop;
before(async () => {
  browser = await launch();
  shop = await startShop();
});
after(() => Promise.all([browser?.close(), shop?.stop()]));

async function openChat(t, token) {
  shop.token = token;
  shop.calls = [];
  return Chat.open(await visit(t, browser, shop.site.url));
}

const ANAS = [LIST, "Result: orders of ana"];
const ANONYMOUS = [LIST, "Result: not_signed_in"];
const signIn = (page) => page.evaluate(() => window.Prusik.signIn(window.getToken));
const stored = (page) => page.evaluate(() => JSON.stringify([{ ...localStorage }, { ...sessionStorage }]));
const draft = async (chat) => [await chat.field.inputValue(), await chat.page.locator(".attachments").innerText()];
const reachedModel = (words) => JSON.stringify(shop.model.requests).includes(words);

async function reload(chat) {
  await chat.page.reload();
  await chat.field.waitFor();
}

async function leaveDraft(chat) {
  await chat.field.fill("My diagnosis is");
  await chat.attach("results.txt", "text/plain", Buffer.from("private"));
}

/** Leaves a message that could not be sent, and then lets the engine be reached again. */
async function leaveUnsent(chat, words) {
  await chat.page.route("**/api/v1/chat/*", (route) => route.abort());
  await chat.write(words);
  await chat.button("Try again").waitFor();
  await chat.page.goto(`${shop.site.url}/site.css`);
  await chat.page.unroute("**/api/v1/chat/*");
}

async function askToCancel(chat, reason) {
  await chat.write(`call: cancel_order ${JSON.stringify({ order: "1042", reason })}`);
  const card = chat.page.getByRole("group", { name: "Cancel order 1042" });
  await card.waitFor();
  return card;
}

test("signing in on the site keeps the conversation, and opens private tools", async (t) => {
  const chat = await openChat(t, "");
  await chat.ask(LIST, "not_signed_in");
  assert.deepEqual(shop.calls, []);
  shop.token = shop.engine.token("ana");
  await chat.ask(LIST, "orders of ana");
  await chat.shows([LIST, "Result: not_signed_in", LIST, "Result: orders of ana"]);
  await chat.page.getByText("Signed in", { exact: false }).waitFor();
});

test("an expired token leaves the visitor anonymous until the site gives a new one", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana", -600));
  await chat.ask(LIST, "not_signed_in");
  shop.token = shop.engine.token("ana");
  await chat.ask(LIST, "orders of ana");
});

test("a token near its end is renewed, and the key and token stay out of URLs and logs", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana", SHORT_LIFE_SECONDS));
  const requests = [];
  chat.page.on("request", (request) => requests.push(request));
  const tokens = [shop.token, shop.engine.token("ana")];
  await chat.ask(LIST, "orders of ana");
  shop.token = tokens[1];
  await chat.ask(LIST, "orders of ana");
  await chat.ask(LIST, "orders of ana");
  const presented = requests.filter((request) => request.method() === "PUT");
  assert.deepEqual(
    presented.map((request) => request.postDataJSON().token),
    tokens,
  );
  const saved = await chat.page.evaluate(() => localStorage.getItem("prusik:lantern"));
  const exposed = shop.engine.log + requests.map((request) => request.url());
  for (const secret of [...tokens, JSON.parse(saved).key]) assert.ok(!exposed.includes(secret));
  assert.ok(!saved.includes(shop.token));
});

test("a write runs once, only after Approve, and its card stays settled", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana"));
  const reason = "<svg onload=alert(1)> **twice**";
  const card = await askToCancel(chat, reason);
  assert.deepEqual(await card.getByRole("button").allTextContents(), ["Approve", "Decline"]);
  assert.deepEqual(await card.getByRole("definition").allTextContents(), ["1042", reason]);
  assert.deepEqual(shop.calls, []);
  await chat.button("Approve").dblclick();
  await chat.log.getByText("Result: cancelled").waitFor();
  await chat.page.reload();
  await card.getByText("Approved", { exact: true }).waitFor();
  assert.ok((await chat.button("Approve").isDisabled()) && (await chat.button("Decline").isDisabled()));
  assert.deepEqual(shop.calls, [{ method: "POST", path: "/orders/1042/cancel", subject: "ana", body: { reason } }]);
});

test("typing the card's code approves it", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana"));
  const card = await askToCancel(chat, "Late");
  await chat.ask(await card.locator("code").innerText(), "Result: cancelled");
  await card.getByText("Approved", { exact: true }).waitFor();
});

test("Decline runs nothing", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana"));
  const card = await askToCancel(chat, "Late");
  await chat.button("Decline").click();
  await card.getByText("Declined").waitFor();
  await chat.ask("say: Anything else?", "Anything else?");
  assert.deepEqual(shop.calls, []);
});

test("signing out clears every tab, and the old key reads nothing", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana"));
  await chat.ask(LIST, "orders of ana");
  const { key } = await chat.page.evaluate(() => JSON.parse(localStorage.getItem("prusik:lantern")));
  const second = new Chat(await chat.page.context().newPage());
  await second.page.goto(shop.site.url);
  await second.shows([LIST, "Result: orders of ana"]);
  shop.token = "";
  await chat.page.evaluate(() => window.Prusik.signOut());
  await Promise.all([chat.shows([]), second.shows([])]);
  const old = await fetch(`${shop.engine.url}/api/v1/chat/messages`, { headers: { authorization: `Bearer ${key}` } });
  assert.deepEqual((await old.json()).items, []);
  await second.launcher.click();
  await second.ask(LIST, "not_signed_in");
});

for (const next of ["", "ben"]) {
  test(`when the site's session passes to ${next || "nobody"}, the history is never fetched`, async (t) => {
    const chat = await openChat(t, shop.engine.token("ana"));
    await chat.ask(LIST, "orders of ana");
    shop.token = next && shop.engine.token(next);
    let streams = 0;
    chat.page.on("request", (request) => (streams += request.url().endsWith("/events")));
    await chat.page.reload();
    await eventually(() => chat.page.evaluate(() => localStorage.length), 0);
    assert.equal(streams, 0);
    await chat.write(LIST);
    await chat.shows([LIST, next ? "Result: orders of ben" : "Result: not_signed_in"]);
  });
}

test("a message typed after the site's session has ended opens a new conversation", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana", SHORT_LIFE_SECONDS));
  await chat.ask(LIST, "orders of ana");
  await chat.field.fill("say: Still here");
  shop.token = "";
  await chat.field.press("Enter");
  await chat.shows(["say: Still here", "Still here"]);
});

for (const [trouble, token] of [
  ["getToken fails", () => TROUBLE],
  ["the token is refused", () => shop.engine.token("ana", -600)],
]) {
  test(`while ${trouble} a stranger chats anonymously, and then the subject has their chat back`, async (t) => {
    const chat = await openChat(t, shop.engine.token("ana"));
    await askToCancel(chat, "Late");
    shop.token = token();
    await reload(chat);
    await chat.write(LIST);
    await chat.shows(ANONYMOUS);
    assert.equal(await chat.button("Approve").count(), 0);
    await reload(chat);
    await chat.shows(ANONYMOUS);
    assert.deepEqual(shop.calls, []);

    shop.token = shop.engine.token("ana");
    await reload(chat);
    await chat.button("Approve").click();
    await chat.log.getByText("Result: cancelled").waitFor();
  });
}

test("before a late signIn the chat is a stranger's, and after it the subject's again", async (t) => {
  shop.token = shop.engine.token("ana");
  const chat = await Chat.open(await visit(t, browser, `${shop.site.url}/app`));
  await signIn(chat.page);
  await chat.ask(LIST, "orders of ana");
  await reload(chat);
  await chat.write(LIST);
  await chat.shows(ANONYMOUS);
  await signIn(chat.page);
  await chat.shows(ANAS);

  await reload(chat);
  await chat.shows(ANONYMOUS);
  shop.token = shop.engine.token("ben");
  await signIn(chat.page);
  await chat.write(LIST);
  await chat.shows([...ANONYMOUS, LIST, "Result: orders of ben"]);
});

test("a token that runs out on an open page hides the chat and the draft until there is another", async (t) => {
  // All but a few seconds of the engine's leeway are spent.
  const chat = await openChat(t, shop.engine.token("ana", -48));
  await chat.ask(LIST, "orders of ana");
  await leaveDraft(chat);
  await chat.shows([]);
  assert.deepEqual(await draft(chat), ["", ""]);
  shop.token = shop.engine.token("ana");
  await chat.shows(ANAS);
  assert.deepEqual(await draft(chat), ["My diagnosis is", "results.txt"]);
});

test("words typed into one subject's chat are not sent as the next", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana"));
  await chat.ask(LIST, "orders of ana");
  shop.token = shop.engine.token("ben");
  await chat.write(LIST);
  await chat.shows([]);
  await eventually(() => draft(chat), [LIST, ""]);
  assert.equal(shop.calls.length, 1);
  await chat.field.press("Enter");
  await chat.shows([LIST, "Result: orders of ben"]);
});

for (const next of ["ben", ""]) {
  test(`an unsent first message is neither shown to nor sent as ${next || "nobody"}`, async (t) => {
    const chat = await openChat(t, shop.engine.token("ana"));
    const words = `Private, and not for ${next || "nobody"}`;
    await leaveUnsent(chat, words);
    shop.token = next && shop.engine.token(next);
    await chat.page.goto(shop.site.url);
    await chat.write("say: Hello");
    await chat.shows(["say: Hello", "Hello"]);
    assert.equal(await chat.page.getByText(words).count(), 0);
    assert.ok(!reachedModel(words) && !(await stored(chat.page)).includes(words));
  });
}

test("an unsent message waits unseen for its subject", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana"));
  await chat.ask(LIST, "orders of ana");
  await leaveUnsent(chat, "say: Kept for Ana");
  shop.token = TROUBLE;
  await chat.page.goto(shop.site.url);
  await chat.write(LIST);
  await chat.shows(ANONYMOUS);
  assert.equal(await chat.page.getByText("Kept for Ana").count(), 0);
  shop.token = shop.engine.token("ana");
  await reload(chat);
  await chat.shows([...ANAS, "say: Kept for Ana", "Kept for Ana"]);
});

test("signing out empties the draft and its file in every tab, even before a first message", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana"));
  const page = await chat.page.context().newPage();
  await page.goto(shop.site.url);
  const tabs = [chat, await Chat.open(page)];
  for (const tab of tabs) await leaveDraft(tab);
  await chat.page.evaluate(() => window.Prusik.signOut());
  for (const tab of tabs) await eventually(() => draft(tab), ["", ""]);
  assert.equal(await page.evaluate(() => localStorage.length), 0);
});

test("a tab that cannot prove the subject never shows what another tab's subject writes", async (t) => {
  const chat = await openChat(t, "");
  await chat.ask("say: Hello", "Hello");
  const page = await chat.page.context().newPage();
  await page.goto(`${shop.site.url}/app`);
  const other = await Chat.open(page);
  await other.shows(["say: Hello", "Hello"]);
  shop.token = shop.engine.token("ana");
  await chat.ask(LIST, "orders of ana");
  await other.shows([]);
  await other.write(LIST);
  await other.shows(ANONYMOUS);
  await chat.shows(["say: Hello", "Hello", ...ANAS]);
});

test("when another subject signs in in one tab, the other drops the first one's chat and draft", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana"));
  await chat.ask(LIST, "orders of ana");
  await leaveDraft(chat);
  shop.token = shop.engine.token("ben");
  const page = await chat.page.context().newPage();
  await page.goto(shop.site.url);
  await (await Chat.open(page)).ask(LIST, "orders of ben");
  await chat.shows([LIST, "Result: orders of ben"]);
  assert.deepEqual(await draft(chat), ["", ""]);
});

test("a sign-in whose answer is lost still closes the chat to a stranger", async (t) => {
  const chat = await openChat(t, "");
  await chat.ask("say: Hello", "Hello");
  shop.token = shop.engine.token("ana");
  await chat.page.route("**/chat/events", (route) => route.abort());
  await reload(chat);
  await chat.page.route("**/chat/identity", (route) => route.fetch().then(() => route.abort()));
  await chat.write(LIST);
  await chat.button("Try again").waitFor();
  shop.token = TROUBLE;
  await chat.page.goto(`${shop.site.url}/site.css`);
  await chat.page.unrouteAll();
  await chat.page.goto(shop.site.url);
  await chat.write(LIST);
  await chat.shows(ANONYMOUS);
  shop.token = shop.engine.token("ana");
  await reload(chat);
  await chat.shows(["say: Hello", "Hello", ...ANAS]);
});

test("an anonymous user's token signs nobody in, and their chat goes on when they register", async (t) => {
  const chat = await openChat(t, shop.engine.token("ana", 3600, { is_anonymous: true }));
  await chat.ask(LIST, "not_signed_in");
  await reload(chat);
  await chat.shows(ANONYMOUS);
  shop.token = shop.engine.token("ana", 3600, { is_anonymous: false });
  await chat.write(LIST);
  await chat.shows([...ANONYMOUS, ...ANAS]);
});
