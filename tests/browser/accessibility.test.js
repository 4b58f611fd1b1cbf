import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { assertAccessible, DESKTOP, eventually, launch, PHONE, visit } from "./support/browser.js";
import { Chat } from "./support/chat.js";
import { RETURNS_URL, startShop } from "./support/shop.js";

const RICH = `say: See [returns](${RETURNS_URL}).\n\n| Book | Copies |\n|---|---|\n| Emma | 2 |\n\n    ${"long ".repeat(40)}`;
const CANCEL = 'call: cancel_order {"order": "1042", "reason": "Late"}';
const LOOKS = [
  { accent: "#ffe600", language: "es", send: "Enviar", screen: DESKTOP, colorScheme: "light" },
  { accent: "#777", language: "pt-BR", send: "Enviar", screen: PHONE, colorScheme: "light" },
  { accent: "#013", language: "de", send: "Send", screen: PHONE, colorScheme: "dark" },
];

let browser;
let shop;
before(async () => {
  browser = await launch();
  shop = await startShop();
  shop.token = shop.engine.token("ana");
});
after(() => Promise.all([browser?.close(), shop?.stop()]));

const focused = (page) =>
  page.evaluate(() => {
    const element = document.activeElement.shadowRoot?.activeElement ?? document.activeElement;
    return element.getAttribute("aria-label") ?? element.textContent;
  });

async function fillAndCheck(chat) {
  await assertAccessible(chat.page);
  await chat.ask(RICH, "Emma");
  await chat.log.getByRole("link").scrollIntoViewIfNeeded();
  await assertAccessible(chat.page);
  await chat.write(CANCEL);
  await chat.page.locator(".card").waitFor();
  await chat.attach("notes.txt", "text/plain", Buffer.from("notes"));
  await assertAccessible(chat.page);
}

for (const { accent, language, send, screen, colorScheme } of LOOKS) {
  test(`axe finds nothing with accent ${accent}, in ${language}, ${colorScheme}, ${screen.viewport.width} wide`, async (t) => {
    const own = await startShop({ business: { language }, widget: { accent_color: accent } });
    t.after(own.stop);
    own.token = own.engine.token("ana");
    const chat = new Chat(await visit(t, browser, own.site.url, { ...screen, colorScheme, reducedMotion: "reduce" }));
    await chat.launcher.waitFor();
    await assertAccessible(chat.page);
    const colours = await chat.launcher.evaluate((launcher, wanted) => {
      const sample = document.createElement("i").style;
      sample.color = wanted;
      return [getComputedStyle(launcher).backgroundColor, sample.color];
    }, accent);
    assert.equal(colours[0], colours[1]);
    await chat.launcher.click();
    await chat.button(send).waitFor();
    await fillAndCheck(chat);
  });
}

test("axe finds nothing on /chat", async (t) => {
  const page = await visit(t, browser, `${shop.engine.url}/chat`, { ...DESKTOP, colorScheme: "dark" });
  await page.evaluate((token) => window.Prusik.signIn(() => token), shop.token);
  await fillAndCheck(new Chat(page));
});

test("a keyboard alone opens the chat, approves a write and closes it", async (t) => {
  const chat = new Chat(await visit(t, browser, shop.site.url));
  const { keyboard } = chat.page;
  await chat.launcher.waitFor();
  for (const key of ["Tab", "Tab", "Enter"]) await keyboard.press(key);
  assert.equal(await focused(chat.page), "Message");
  await keyboard.type(CANCEL);
  await keyboard.press("Enter");
  await chat.button("Approve").waitFor();
  for (const name of ["Attach a file", "Decline", "Approve"]) {
    await keyboard.press("Shift+Tab");
    assert.equal(await focused(chat.page), name);
  }
  await keyboard.press("Enter");
  await chat.log.getByText("Result: cancelled").waitFor();
  await keyboard.press("Escape");
  assert.equal(await focused(chat.page), "Chat with Lantern Books");
  assert.equal(await chat.launcher.getAttribute("aria-expanded"), "false");
});

test("a new reply is announced with its speaker, and history is not", async (t) => {
  const chat = await Chat.open(await visit(t, browser, shop.site.url));
  const announced = async () => (await chat.page.locator("[aria-live=polite]").textContent()).trim();
  // The hard case: the reply is already in the transcript when the first stream opens.
  await chat.page.route("**/chat/events", async (route) => {
    const { authorization, "prusik-token": token } = route.request().headers();
    const headers = { authorization, "prusik-token": token };
    const read = () => fetch(`${shop.engine.url}/api/v1/chat/messages`, { headers });
    await eventually(async () => (await (await read()).json()).items.length, 2);
    await route.continue();
  });
  await chat.write("say: Hello");
  await eventually(announced, "Wren: Hello");
  await chat.page.reload();
  await chat.shows(["say: Hello", "Hello"]);
  assert.equal(await announced(), "");
});

test("on a phone the chat fills the screen, keeps to its width and ignores the site's styles", async (t) => {
  const chat = await Chat.open(await visit(t, browser, shop.site.url, { ...PHONE, reducedMotion: "reduce" }));
  await chat.ask(`${RICH}\n\n${"w".repeat(300)}`, "Emma");
  const dialog = chat.page.getByRole("dialog");
  assert.deepEqual(await dialog.boundingBox(), { x: 0, y: 0, ...PHONE.viewport });
  assert.ok(await dialog.evaluate((element) => element.matches(":modal")));
  assert.ok(await chat.log.evaluate((log) => log.scrollWidth <= log.clientWidth));
  await eventually(() => chat.log.evaluate((log) => log.scrollHeight - log.scrollTop - log.clientHeight < 2), true);
  const look = await chat.bubbles.first().evaluate((bubble) => {
    const { fontSize, letterSpacing, textTransform } = getComputedStyle(bubble);
    return [fontSize, letterSpacing, textTransform];
  });
  assert.deepEqual(look, ["15px", "normal", "none"]);
});
