// The widget loses nothing: files, unsent messages, typed text and earlier conversations.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { assertAccessible, eventually, launch, visit } from "./support/browser.js";
import { Chat } from "./support/chat.js";
import { startShop } from "./support/shop.js";

let browser;
let shop;
before(async () => {
  browser = await launch();
  shop = await startShop();
});
after(() => Promise.all([browser?.close(), shop?.stop()]));

const openChat = async (t) => Chat.open(await visit(t, browser, shop.site.url));
const own = (chat) => chat.page.locator(".row.visitor:not(.pending) .bubble").allTextContents();
const note = (chat, name) => chat.attach(name, "text/plain", Buffer.from(`This is ${name}`));

test("several files are attached, one is removed, and the rest arrive in order", async (t) => {
  const chat = await openChat(t);
  for (const name of ["a.txt", "b.txt", "c.txt"]) await note(chat, name);
  await chat.button("Remove b.txt").click();
  await assertAccessible(chat.page);
  await chat.write("Both of these");
  await eventually(() => own(chat), ["a.txt", "c.txtBoth of these"]);
});

test("a photo is shrunk before it is sent", async (t) => {
  const chat = await openChat(t);
  const data = await chat.page.evaluate(() => {
    const canvas = Object.assign(document.createElement("canvas"), { width: 3000, height: 300 });
    const pixels = new ImageData(3000, 300);
    // Noise, which PNG cannot pack.
    for (let at = 0, seed = 1; at < pixels.data.length; at++) {
      seed = (seed * 48271) % 2147483647;
      pixels.data[at] = at % 4 === 3 ? 255 : seed % 256;
    }
    canvas.getContext("2d").putImageData(pixels, 0, 0);
    return canvas.toDataURL().split(",")[1];
  });
  await chat.attach("rash.png", "image/png", Buffer.from(data, "base64"));
  const upload = chat.page.waitForRequest(
    (request) => request.url().endsWith("uploads") && request.method() === "POST",
  );
  await chat.ask("", "Noted.");
  const sent = (await upload).postDataJSON();
  assert.deepEqual([sent.name, sent.data.length < data.length / 2], ["rash.jpg", true]);
});

test("a new visitor's messages and files wait out the engine and a page change, in order", async (t) => {
  const chat = await openChat(t);
  // The site would have the script from the browser's cache.
  await chat.page.route(/chat\/(visitors|messages|uploads)/, (route) => route.abort());
  await chat.write("First");
  await note(chat, "second.txt");
  await chat.write("");
  await chat.write("Third");
  await chat.log.getByText("We keep trying").waitFor();
  await chat.page.goto(`${shop.site.url}/basket`);
  await chat.log.getByText("We keep trying").waitFor();
  await chat.page.unrouteAll();
  await eventually(() => own(chat), ["First", "second.txt", "Third"]);
  await eventually(() => JSON.stringify(shop.model.requests).includes("This is second.txt"), true);
});

test("a draft survives a reload, and shows only to the subject who typed it", async (t) => {
  const chat = await openChat(t);
  await chat.field.fill("Half a thought");
  await note(chat, "exam.txt");
  await eventually(() => chat.page.evaluate(async () => (await indexedDB.databases()).length), 1);
  await chat.page.reload();
  await eventually(() => chat.field.inputValue(), "Half a thought");
  await chat.button("Remove exam.txt").click();

  t.after(() => (shop.token = ""));
  shop.token = shop.engine.token("ana");
  await chat.ask("say: In", "In");
  await chat.field.fill("My card is");
  await chat.page.reload();
  await eventually(() => chat.field.inputValue(), "My card is");
  shop.token = shop.engine.token("ben");
  await chat.page.reload();
  await eventually(() => chat.page.evaluate(() => JSON.stringify(sessionStorage).includes("My card")), false);
  assert.equal(await chat.field.inputValue(), "");
});

test("a reply and a file from staff stay when they close and the visitor says thanks", async (t) => {
  const chat = await openChat(t);
  await chat.ask("say: One", "One");
  const path = `/conversations/${await chat.conversation(shop.engine)}`;
  await shop.engine.api("POST", `${path}/reply`, { text: "Ready at five." });
  await shop.engine.api("POST", `${path}/attachments`, { name: "<b>map.txt", data: btoa("Turn left") });
  await shop.engine.api("POST", `${path}/close`);
  await chat.ask("thanks", "Noted.");
  await chat.page.reload();
  await chat.shows(["say: One", "One", "Ready at five.", "<b>map.txt", "thanks", "Noted."]);
  const [download] = await Promise.all([
    chat.page.waitForEvent("download"),
    chat.button("Download <b>map.txt").click(),
  ]);
  assert.equal(readFileSync(await download.path(), "utf8"), "Turn left");
  await assertAccessible(chat.page);
});

test("it comes back when the site swaps its body", async (t) => {
  const chat = await openChat(t);
  await chat.ask("say: One", "One");
  await chat.page.evaluate(() => document.body.replaceWith(document.body.cloneNode(true)));
  await chat.ask("say: Two", "Two");
  await chat.page.evaluate(() => document.body.replaceChildren());
  await chat.shows(["say: One", "One", "say: Two", "Two"]);
  assert.equal(await chat.page.locator("prusik-chat").count(), 1);
});

test("a hidden tab shows in its title that a reply came", async (t) => {
  const chat = await openChat(t);
  await chat.ask("say: One", "One");
  const hide = (value) =>
    chat.page.evaluate((value) => {
      Object.defineProperty(document, "hidden", { value, configurable: true });
      document.dispatchEvent(new Event("visibilitychange"));
    }, value);
  await hide(true);
  await shop.engine.run("reply", await chat.conversation(shop.engine), "Sam here.");
  await eventually(() => chat.page.title(), "(1) Lantern Books");
  await hide(false);
  await chat.shows(["say: One", "One", "Sam here."]);
  assert.equal(await chat.page.title(), "Lantern Books");
  await eventually(() => chat.launcher.getAttribute("aria-label"), "Chat with Lantern Books");
});
