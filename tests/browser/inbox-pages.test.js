import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { BAD_URL, enter, REFUND, rowIds, startDesk } from "./inbox-support.js";
import { assertAccessible, DESKTOP, eventually, launch, PHONE, visit } from "./support/browser.js";

const LOOKS = { light: DESKTOP, dark: { ...DESKTOP, colorScheme: "dark" }, phone: PHONE };

let browser;
let desk;
let visitor;
before(async () => {
  browser = await launch();
  desk = await startDesk();
  const rich = `say: | Book | Copies |\n|---|---|\n| Emma | 2 |\n\n${"long".repeat(60)}`;
  visitor = await desk.visitor(rich, `say: ${BAD_URL}`, "forbidden", REFUND);
  await desk.api("POST", `/conversations/${visitor.id}/reply`, { text: "Hello" });
  await desk.api("POST", `/conversations/${visitor.id}/notes`, { text: "A note" });
});
after(() => Promise.all([browser?.close(), desk?.stop()]));

for (const [look, options] of Object.entries(LOOKS)) {
  test(`every page is accessible and fits its screen: ${look}`, async (t) => {
    const page = await visit(t, browser, `${desk.engine.url}/inbox`, options);
    await page.getByLabel("Name").waitFor();
    await assertAccessible(page);
    await enter(page, "Dev");
    await page.locator(".shell").waitFor();
    for (const [place, ready] of [
      ["waiting", "Nobody is waiting"],
      ["all", "2 blocks"],
      [`all/${visitor.id}`, "Needs your approval"],
      [`all/${visitor.id}/replay`, "State after event"],
      ["all/c0000000000000000", "cannot be shown"],
      ["overview", "Blocks by rule"],
      ["explain", "problems first"],
      ["replies", "No saved replies yet"],
      ["staff", "Sign-in link"],
    ]) {
      await page.goto(`${desk.engine.url}/inbox#/${place}`);
      await page.getByText(ready).first().waitFor();
      await assertAccessible(page);
      const wide = await page
        .locator("html, .page, .thread, .replay, .list .scroll")
        .evaluateAll((all) => all.filter((one) => one.scrollWidth > one.clientWidth).map((one) => one.className));
      assert.deepEqual(wide, [], place);
    }
    await page.keyboard.press("?");
    await page.getByRole("dialog").waitFor();
    await assertAccessible(page);
  });
}

test("the overview counts what happened", async (t) => {
  const page = await desk.signIn(t, browser, "Ana", "overview");
  const ranking = page.locator(".ranking li");
  await eventually(
    async () => (await ranking.allTextContents()).sort(),
    ["Guardrail: flagged1", "Reply checks: link1"],
  );
  assert.deepEqual((await page.locator(".totals dd").allTextContents()).slice(0, 4), ["1", "0", "2", "0"]);
  await page.locator(".chart .zone").nth(11).hover();
  await page.getByRole("row", { name: "refund" }).waitFor();
  assert.match(await page.locator(".legend").first().textContent(), /From visitors\d/);
});

test("the API explains a URL and each kind of id, and says what it cannot do", async () => {
  const [approval] = await desk.api("GET", "/approvals");
  const rules = async (text) =>
    (await desk.api("GET", `/explain?${new URLSearchParams({ text })}`)).map(({ rule }) => rule);
  assert.ok((await rules(BAD_URL)).includes("link"));
  assert.deepEqual(await rules(approval.id), ["needs_approval"]);
  assert.ok((await rules(visitor.id)).includes("flagged"));

  const refusal = async (...request) => {
    const response = await desk.fetch(...request);
    return `${response.status} ${(await response.json()).error}`;
  };
  assert.match(await refusal("GET", `/conversations/${visitor.id}/replay?at=9999`), /^404 there is no event 9999/);
  assert.match(await refusal("GET", `/conversations/${visitor.id}/media/none`), /^404 .*no such file/);
  assert.match(await refusal("POST", "/conversations/c0000000000000000/takeover"), /^404 there is no conversation/);
  assert.match(await refusal("POST", `/approvals/${approval.id}0/approve`), /^409 no such request/);
  assert.match(await refusal("DELETE", "/secrets/NEVER_SET"), /^404 NEVER_SET has no/);
});

test("a long list shows more on request, and a search can be stopped", async (t) => {
  const write = (index) => desk.api("POST", `/terminal/v${index}/messages`, { id: "1", text: "Hello" });
  await Promise.all(Array.from({ length: 60 }, (_, index) => write(index)));
  const busy = async () => (await desk.api("GET", "/conversations?limit=100")).conversations.some((one) => one.doing);
  await eventually(busy, false);
  const page = await desk.signIn(t, browser, "Ana", "all");
  await eventually(async () => (await rowIds(page)).length, 50);
  await page.getByRole("button", { name: "Show more" }).click();
  await eventually(async () => (await rowIds(page)).length, 61);

  // The search's request is held, so that it is still under way.
  await page.route(/text=/, () => {});
  await page.getByRole("searchbox").fill("Hello");
  await page.getByRole("button", { name: "Stop" }).click();
  await page.getByText("Stopped, with 0 results.").waitFor();
});
