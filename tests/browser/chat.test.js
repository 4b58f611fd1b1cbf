import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { gzipSync } from "node:zlib";
import { DESKTOP, eventually, launch, visit } from "./support/browser.js";
import { Chat } from "./support/chat.js";
import { RETURNS_URL, startShop } from "./support/shop.js";

/** No `img` or `svg`: the media check would discard the reply before the widget saw it. */
const SCRIPT = "<details open ontoggle=alert(1)><script>alert(2)</script>";

let browser;
let shop;
before(async () => {
  browser = await launch();
  shop = await startShop();
});
after(() => Promise.all([browser?.close(), shop?.stop()]));

const openChat = async (t) => Chat.open(await visit(t, browser, shop.site.url));

test("the script is under 30 KB gzipped", async (t) => {
  const bytes = gzipSync(await (await fetch(`${shop.engine.url}/widget.js`)).text()).length;
  t.diagnostic(`${bytes} bytes`);
  assert.ok(bytes < 30_000);
});

test("a visitor on another origin sees typing, then a Markdown reply", async (t) => {
  const chat = await openChat(t);
  assert.equal(await chat.page.evaluate(() => localStorage.length), 0);
  const release = shop.model.hold();
  t.after(release);
  await chat.write(`say: **Thirty** days.\n\n- [Returns](${RETURNS_URL})`);
  const typing = chat.page.getByRole("img", { name: "Wren is typing" });
  await typing.waitFor();
  release();
  const link = chat.log.getByRole("listitem").getByRole("link", { name: "Returns" });
  assert.equal(await link.getAttribute("href"), RETURNS_URL);
  assert.equal(await link.getAttribute("rel"), "noopener noreferrer");
  assert.equal(await chat.bubbles.locator("strong").innerText(), "Thirty");
  await typing.waitFor({ state: "hidden" });
});

test("history returns after a reload, and another browser has none of it", async (t) => {
  const chat = await openChat(t);
  await chat.ask("say: One", "One");
  await chat.page.reload();
  await chat.shows(["say: One", "One"]);
  await chat.ask("say: Two", "Two");
  await chat.shows(["say: One", "One", "say: Two", "Two"]);
  const other = await openChat(t);
  await other.ask("say: Mine", "Mine");
  await other.shows(["say: Mine", "Mine"]);
});

test("a crash in the middle of a turn leaves no gap and no repeat", async (t) => {
  const chat = await openChat(t);
  await chat.ask("say: One", "One");
  const release = shop.model.hold();
  t.after(release);
  await chat.write("say: Two");
  await chat.shows(["say: One", "One", "say: Two"]);
  await shop.engine.kill();
  release();
  const notice = chat.page.getByText("Reconnecting…");
  await notice.waitFor();
  await shop.engine.serve();
  await chat.shows(["say: One", "One", "say: Two", "Two"]);
  await notice.waitFor({ state: "hidden" });
});

test("a message written while the server is down outlasts a reload, and goes when it is back", async (t) => {
  const chat = await openChat(t);
  await chat.ask("say: One", "One");
  await shop.engine.kill();
  await chat.write("say: Two");
  await chat.button("Try again").waitFor();
  await chat.page.reload();
  await chat.log.getByText("say: Two").waitFor();
  await shop.engine.serve();
  await chat.shows(["say: One", "One", "say: Two", "Two"]);
});

test("a message whose acknowledgement is lost is sent again, and counts once", async (t) => {
  const chat = await openChat(t);
  const ids = [];
  // With no stream, the widget cannot learn from the transcript that the message arrived.
  await chat.page.route("**/chat/events", (route) => route.abort());
  await chat.page.route("**/chat/messages", async (route) => {
    ids.push(route.request().postDataJSON().id);
    const response = await route.fetch();
    await (ids.length <= 3 ? route.abort() : route.fulfill({ response }));
  });
  await chat.write("say: Once");
  await eventually(() => ids.length, 4);
  assert.equal(new Set(ids).size, 1);
  await chat.page.unroute("**/chat/events");
  await chat.shows(["say: Once", "Once"]);
  assert.equal(await chat.page.locator(".pending").count(), 0);
});

test("an uploaded picture reaches the model with its caption", async (t) => {
  const chat = await openChat(t);
  const picture = await chat.launcher.screenshot();
  await chat.attach("cover.png", "image/png", picture);
  await chat.ask("Is this in stock?", "Noted.");
  await chat.shows(["cover.pngIs this in stock?", "Noted."]);
  const seen = JSON.stringify(shop.model.requests.at(-1));
  assert.ok(seen.includes(picture.toString("base64")) && seen.includes("Is this in stock?"));
});

test("a message or file past its limit is explained, and the draft is kept", async (t) => {
  const chat = await openChat(t);
  const problem = chat.page.getByRole("alert");
  await chat.attach("huge.pdf", "application/pdf", Buffer.alloc(16 * 2 ** 20 + 1));
  await problem.filter({ hasText: "up to 16 MB" }).waitFor();
  await chat.write("a".repeat(8001));
  await problem.filter({ hasText: "8000 characters" }).waitFor();
  assert.equal((await chat.field.inputValue()).length, 8001);
});

test("script in a message, a reply or a file name stays text", async (t) => {
  const chat = await openChat(t);
  await chat.ask(`say: Look ${SCRIPT}`, "Look");
  await chat.attach("<svg onload=alert(3)>.html", "text/html", Buffer.from(SCRIPT));
  await chat.ask("", "Noted.");
  await chat.page.reload();
  await chat.shows([`say: Look ${SCRIPT}`, `Look ${SCRIPT}`, "<svg onload=alert(3)>.html", "Noted."]);
  assert.equal(await chat.log.locator("script, [onload], [ontoggle]").count(), 0);
});

test("a site that is not listed cannot chat, and its visitor is told before they type", async (t) => {
  const chat = await Chat.open(await visit(t, browser, shop.strangerSite.url));
  await chat.page.getByText("not available on this site").waitFor();
  assert.equal(await chat.field.count(), 0);
});

test("replies are plain text where the site forbids our Trusted Types policy", async (t) => {
  const chat = await Chat.open(
    await visit(t, browser, `${shop.site.url}/no-policy`, { ...DESKTOP, breaksPolicy: true }),
  );
  await chat.write("say: **Plain**");
  await chat.shows(["say: **Plain**", "**Plain**"]);
});

test("the chat works where storage is blocked", async (t) => {
  const page = await visit(t, browser, "about:blank");
  await page.addInitScript(() => {
    const get = () => {
      throw new DOMException("Blocked", "SecurityError");
    };
    for (const area of ["localStorage", "sessionStorage"]) Object.defineProperty(window, area, { get });
  });
  await page.goto(shop.site.url);
  const chat = await Chat.open(page);
  await chat.ask("say: One", "One");
  await chat.ask("say: Two", "Two");
  await chat.shows(["say: One", "One", "say: Two", "Two"]);
});

test("a reply to a closed chat is counted until it is seen", async (t) => {
  const chat = await openChat(t);
  const release = shop.model.hold();
  t.after(release);
  await chat.write("say: Later");
  await chat.button("Close the chat").click();
  release();
  await chat.button("Chat with Lantern Books. New messages: 1").click();
  await chat.button("Close the chat").click();
  await chat.page.reload();
  await chat.shows(["say: Later", "Later"]);
  assert.equal(await chat.launcher.getAttribute("aria-label"), "Chat with Lantern Books");
});

test("asking for a person shows the wait, and a new conversation starts empty", async (t) => {
  const chat = await openChat(t);
  await chat.ask("I want to talk to a person", "our team");
  await chat.page.getByText("Waiting for a person").waitFor();
  await chat.button("New conversation").click();
  await chat.page.getByText("you will not see their reply").waitFor();
  await chat.page.getByRole("group").getByRole("button", { name: "New conversation" }).click();
  await chat.shows([]);
  await chat.ask("say: Fresh", "Fresh");
  await chat.shows(["say: Fresh", "Fresh"]);
});

test("/chat is the same widget on the engine's own origin", async (t) => {
  const chat = new Chat(await visit(t, browser, `${shop.engine.url}/chat`));
  await chat.ask("say: **Here**", "Here");
  assert.equal(await chat.bubbles.locator("strong").innerText(), "Here");
  assert.equal(await chat.page.title(), "Chat with Lantern Books");
  assert.match((await chat.page.reload()).headers()["content-security-policy"], /^default-src 'none'/);
  await chat.shows(["say: **Here**", "Here"]);
});

test("a person from the team is named as such, until the agent is back", async (t) => {
  const chat = await openChat(t);
  await chat.ask("say: One", "One");
  const conversation = await chat.conversation(shop.engine);
  await shop.engine.run("reply", conversation, "Sam here.");
  await chat.shows(["say: One", "One", "Sam here."]);
  await chat.log.getByText("Team · Lantern Books").waitFor();
  await chat.page.getByText("A person from the team is here").waitFor();
  await shop.engine.run("release", conversation);
  await chat.page.getByText("Wren · AI assistant").waitFor();
});

test("a file past the day's quota is explained, and text goes on at once", async (t) => {
  const small = await startShop({ settings: { PRUSIK_WEB_UPLOAD_MB: "1" } });
  t.after(small.stop);
  const chat = await Chat.open(await visit(t, browser, small.site.url));
  await chat.attach("scan.pdf", "application/pdf", Buffer.alloc(2 ** 20 + 1));
  await chat.write("");
  await chat.page.getByRole("alert").filter({ hasText: "cannot take more files" }).waitFor();
  await chat.button("Discard").waitFor();
  await chat.ask("say: Words", "Words");
});
