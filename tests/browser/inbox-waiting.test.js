import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { inThread, press, reply, rowIds, startDesk } from "./inbox-support.js";
import { assertAccessible, DESKTOP, eventually, launch, PHONE } from "./support/browser.js";

let browser;
let desk;
before(async () => {
  browser = await launch();
  desk = await startDesk();
});
after(() => Promise.all([browser?.close(), desk?.stop()]));

const strip = (page) => page.getByRole("group", { name: "Needs a person" });

for (const [name, options] of Object.entries({ desktop: DESKTOP, "a dark phone": { ...PHONE, colorScheme: "dark" } })) {
  test(`a write of unknown outcome waits, also once closed, until it is settled on ${name}`, async (t) => {
    const visitor = await desk.visitor('call: refund {"order": "gateway"}');
    const [{ id }] = await desk.api("GET", "/approvals");
    await desk.api("POST", `/approvals/${id}/approve`);
    await eventually(async () => (await desk.api("GET", "/writes")).length, 1);
    await desk.api("POST", `/conversations/${visitor.id}/close`);

    const page = await desk.signIn(t, browser, "Ana", "waiting", options);
    await eventually(() => page.title(), "(1) Waiting · Lantern Books");
    await page.locator(".row", { hasText: "Check a request" }).click();
    await strip(page).getByText("Order: gateway").waitFor();
    await assertAccessible(page);
    await press(page, "It did not go through");
    await press(page, "Record it");
    await inThread(page, "Ana (inbox) settled that refund did not run");
    await strip(page).waitFor({ state: "hidden" });
    assert.deepEqual(await desk.api("GET", "/writes"), []);
  });
}

test("a message in a conversation that you hold comes to Waiting, and an opt-out is shown", async (t) => {
  const visitor = await desk.visitor("Hello");
  const page = await desk.signIn(t, browser, "Ana", `waiting/${visitor.id}`);
  await press(page, "Take over");
  await page.locator(".who").getByText("With you").waitFor();
  await visitor.write("Thanks!");
  await eventually(() => rowIds(page), [visitor.id]);
  await strip(page).getByText("has had no answer").waitFor();
  await press(page, "Dismiss");
  await eventually(() => rowIds(page), []);
  await visitor.write("STOP");
  await page.locator(".who").getByText("Opted out").waitFor();
});

test("a reply whose answer was lost arrives once, even when it is sent again after a reload", async (t) => {
  const visitor = await desk.visitor("Hello");
  const page = await desk.signIn(t, browser, "Ana", `all/${visitor.id}`);
  const loseTheAnswer = async (route) => {
    await route.fetch();
    await route.abort();
  };
  await page.route("**/reply", loseTheAnswer);
  await reply(page, "It is ready.");
  assert.equal(await page.getByRole("textbox", { name: "Reply" }).inputValue(), "");
  await inThread(page, "It is ready.");
  await eventually(async () => (await visitor.replies()).length, 2);
  const sentAgain = page.waitForResponse("**/reply");
  await page.reload();
  await page.unroute("**/reply");
  await sentAgain;
  assert.deepEqual(await visitor.replies(), ["Noted.", "It is ready."]);

  // The same words, written again on purpose, are another message.
  await reply(page, "It is ready.");
  await eventually(async () => (await visitor.replies()).length, 3);
});
