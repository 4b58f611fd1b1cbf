// Choices, link buttons, memory and ratings, in the widget and in the inbox.
import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { inThread, press, rowIds, startDesk } from "./inbox-support.js";
import { assertAccessible, eventually, launch, PHONE, visit } from "./support/browser.js";
import { Chat } from "./support/chat.js";
import { RETURNS_URL, startShop } from "./support/shop.js";

const AGENT = {
  tools: ["offer_choices"],
  memory: true,
  rating: true,
  links: { returns: { url: RETURNS_URL, button: "Start a return" } },
};
const OPTIONS = [{ label: "<b>Poetry", description: "New and old" }, { label: "Crime" }];
const OFFER = `call: offer_choices ${JSON.stringify({ text: "Which shelf?", options: OPTIONS })}`;

let browser;
let shop;
let desk;
before(async () => {
  browser = await launch();
  shop = await startShop({ agent: { ...AGENT, tools: ["list_orders", "cancel_order", "offer_choices"] } });
  desk = await startDesk({}, { agent: { ...AGENT, tools: ["refund", "offer_choices"] } });
});
after(() => Promise.all([browser?.close(), shop?.stop(), desk?.stop()]));

test("a chip survives a reload, is sent once however it is clicked, and names its question", async (t) => {
  const chat = await Chat.open(await visit(t, browser, shop.site.url, PHONE));
  await chat.ask(OFFER, "Which shelf?");
  await chat.page.reload();
  await chat.launcher.click();
  const chip = chat.button("<b>Poetry New and old");
  await chip.waitFor();
  await assertAccessible(chat.page);
  await chip.dblclick();
  await chat.shows([OFFER, "Which shelf?", "<b>Poetry", "Noted."]);
  assert.ok(await chat.button("Crime").isDisabled());
  assert.match(JSON.stringify(shop.model.requests.at(-1).messages.at(-1)), /Poetry.*Which shelf/);

  await chat.ask(`say: Use this: ${RETURNS_URL}`, "Use this:");
  assert.equal(await chat.log.getByRole("link", { name: "Start a return" }).getAttribute("href"), RETURNS_URL);
});

test("a closed conversation is rated with one tap, which starts no other", async (t) => {
  const chat = await Chat.open(await visit(t, browser, shop.site.url));
  await chat.ask("Hello", "Noted.");
  const id = await chat.conversation(shop.engine);
  await shop.engine.api("POST", `/conversations/${id}/close`);
  await chat.log.getByRole("group").getByRole("button").first().click();
  await eventually(() => chat.bubbles.count(), 5);
  assert.equal(await chat.page.locator(".pending").count(), 0);
  assert.equal(await chat.conversation(shop.engine), id);
  assert.equal((await shop.engine.api("GET", `/conversations/${id}`)).rating, "good");
});

test("staff see the options, and correct and delete what is remembered", async (t) => {
  const facts = ["Reads <i>crime", "Has a cat"].map((fact) => `call: remember ${JSON.stringify({ fact })}`);
  const visitor = await desk.visitor(...facts, OFFER, "Crime");
  const page = await desk.signIn(t, browser, "Rita", `all/${visitor.id}`);
  await page.getByRole("list", { name: "Buttons" }).getByText("<b>Poetry").waitFor();
  await page.locator("blockquote", { hasText: "Which shelf?" }).waitFor();
  const kept = page.locator(".memory li");
  await kept.first().getByRole("button", { name: "Correct" }).click();
  await page.getByLabel("Fact").fill("Reads poetry");
  await assertAccessible(page);
  await press(page, "Save");
  await kept.getByText("Corrected by Rita").waitFor();
  await kept.filter({ hasText: "Has a cat" }).getByRole("button", { name: "Delete" }).dblclick();
  await press(page, "Delete for good");
  await eventually(() => kept.locator(".words").allTextContents(), ["Reads poetry"]);
});

test("a bad rating in the figures leads to its conversation", async (t) => {
  const visitor = await desk.visitor("Hello");
  await desk.api("POST", `/conversations/${visitor.id}/close`);
  const options = async () =>
    (await desk.api("GET", `/conversations/${visitor.id}/thread`)).entries.findLast(({ extra }) => extra).extra.options;
  await eventually(async () => (await visitor.replies()).length, 2);
  await visitor.post("messages", { text: "Bad", choice: (await options())[2].id });
  const page = await desk.signIn(t, browser, "Ana", "overview");
  await page.getByText("1 of the 1 who were asked gave one.").waitFor();
  await assertAccessible(page);
  await page.getByRole("link", { name: "Read the badly rated conversations" }).click();
  await eventually(() => rowIds(page), [visitor.id]);
  await page.locator(".row").click();
  await inThread(page, "rated the conversation bad");
  assert.deepEqual(await rowIds(page), [visitor.id]);
});
