import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { press, startDesk } from "./inbox-support.js";
import { assertAccessible, eventually, launch, PHONE } from "./support/browser.js";

const PRICES = "# Prices\n\nWith tax.\n\n| Book | Price |\n|---|---|\n| Atlas <b>A</b> | €30 |\n| Almanac | €12 |\n";
const lookUp = (question, query) => `${question} call: knowledge_lookup ${JSON.stringify({ query })}`;

let browser;
let desk;
before(async () => {
  const agent = { tools: ["refund", "knowledge_lookup"], knowledge: ["help"] };
  const files = {
    "kb/help/prices.md": PRICES,
    "evals/atlas.yml": { conversation: [{ visitor: "say: Hello" }], expect: { says: "Hello" } },
  };
  [browser, desk] = await Promise.all([launch(), startDesk({}, { agent, files })]);
  await desk.visitor(lookUp("Can I park there?", "parking"));
  await desk.visitor(lookUp("Is there <i>parking</i> nearby?", "parking nearby"));
  await desk.visitor(lookUp("Do you buy vinyl?", "vinyl"));
});
after(() => Promise.all([browser.close(), desk.stop()]));

const gaps = (page) => page.getByRole("region", { name: /Unanswered/ }).getByRole("article");

test("an agent reads the gaps and searches, on a phone too, and changes nothing", async (t) => {
  const page = await desk.signIn(t, browser, "Rita", "knowledge?query=atlas", PHONE);
  await page.getByRole("cell", { name: "Atlas <b>A</b>" }).waitFor();
  await gaps(page).first().getByText("Asked in 2 conversations").waitFor();
  await gaps(page)
    .first()
    .getByRole("link", { name: /<i>parking<\/i>/ })
    .waitFor();
  assert.equal(await page.getByRole("button", { name: /Correct|answer|Dismiss/ }).count(), 0);
  assert.ok(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth));
  await assertAccessible(page);
});

test("a supervisor answers a gap, dismisses another, and corrects a price", async (t) => {
  const page = await desk.signIn(t, browser, "Ana", "knowledge");
  await gaps(page).first().getByRole("button", { name: "Write the answer" }).click();
  await page.getByLabel(/^The question/).fill("Is there parking?");
  await page.getByLabel("The answer").fill("Yes, behind the shop.");
  await assertAccessible(page);
  await press(page, "Save");
  await eventually(() => gaps(page).count(), 1);
  await press(page, "Dismiss");
  await page.getByText("No gaps").waitFor();

  await page.getByLabel("Ask as a visitor would").fill("almanac");
  await press(page, "Search");
  await press(page, "Correct");
  const box = page.getByRole("dialog").getByRole("textbox");
  const written = await box.inputValue();
  // A colleague comes first. What was typed stays.
  const [{ source, at }] = (await desk.api("GET", "/knowledge/search?query=atlas")).passages;
  await desk.api("POST", "/knowledge/corrections", {
    source,
    at,
    replaces: written,
    text: written.replace("30", "31"),
  });
  await box.fill(written.replace("12", "14"));
  await press(page, "Save");
  await page.getByRole("alert").getByText("changed while you were editing").waitFor();
  assert.match(await box.inputValue(), /€14/);
  await press(page, "Cancel");
  await page.getByRole("cell", { name: "€31" }).waitFor();
  await press(page, "Correct");
  await box.fill((await box.inputValue()).replace("12", "14"));
  await press(page, "Save");
  await page.getByRole("cell", { name: "€14" }).waitFor();
  const { history } = await desk.api("GET", "/versions");
  assert.deepEqual([history[0].action, history[0].by.name, history[0].gate.passed], ["knowledge", "Ana", 1]);
});
