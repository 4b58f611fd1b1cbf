// Playwright needs a patched Firefox, so Puppeteer drives the stock one.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, test } from "node:test";
import puppeteer from "puppeteer-core";
import { eventually, program } from "../support/browser.js";
import { startShop } from "../support/shop.js";

let browser;
let shop;
before(async () => {
  browser = await puppeteer.launch({ browser: "firefox", executablePath: program("firefox-esr") });
  shop = await startShop();
});
after(() => Promise.all([browser?.close(), shop?.stop()]));

test("in Firefox a visitor writes, attaches a file, and finds both after a reload", async () => {
  const page = await browser.newPage();
  const part = (selector) => page.waitForSelector(`prusik-chat >>> ${selector}`);
  const bubbles = async () =>
    (await part(".log")).$$eval(".row:not(.pending) .bubble", (all) => all.map((one) => one.textContent.trim()));
  const write = async (text) => {
    await (await part("textarea")).type(text);
    await page.keyboard.press("Enter");
  };
  await page.goto(shop.site.url);
  await (await part(".launcher")).click();
  await write("say: **One**");
  await eventually(bubbles, ["say: **One**", "One"]);

  const file = join(shop.engine.folder, "note.txt");
  writeFileSync(file, "A note");
  await (await part("input[type=file]")).uploadFile(file);
  await part(".attached");
  await write("Read this");
  const all = ["say: **One**", "One", "note.txtRead this", "Noted."];
  await eventually(bubbles, all);
  await page.reload();
  await eventually(bubbles, all);
});
