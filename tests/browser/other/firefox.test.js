import { after, before, test } from "node:test";
import { launchFirefox, visit } from "../support/browser.js";
import { Chat } from "../support/chat.js";
import { startShop } from "../support/shop.js";

let browser;
let shop;
before(async () => {
  browser = await launchFirefox();
  shop = await startShop();
});
after(() => Promise.all([browser?.close(), shop?.stop()]));

test("in Firefox a visitor writes, attaches a file, and finds both after a reload", async (t) => {
  const chat = await Chat.open(await visit(t, browser, shop.site.url));
  await chat.ask("say: **One**", "One");
  await chat.attach("note.txt", "text/plain", Buffer.from("A note"));
  await chat.ask("Read this", "Noted.");
  await chat.page.reload();
  await chat.shows(["say: **One**", "One", "note.txtRead this", "Noted."]);
});
