import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { eventually, launch, visit } from "./support/browser.js";
import { Chat } from "./support/chat.js";
import { startShop } from "./support/shop.js";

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
  const stored = await chat.page.evaluate(() => localStorage.getItem("prusik:lantern"));
  const exposed = shop.engine.log + requests.map((request) => request.url());
  for (const secret of [...tokens, JSON.parse(stored).key]) assert.ok(!exposed.includes(secret));
  assert.ok(!stored.includes(shop.token));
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
