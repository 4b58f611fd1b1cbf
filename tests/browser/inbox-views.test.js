import assert from "node:assert/strict";
import { after, before, test } from "node:test";
import { inThread, press, REFUND, rowIds, startDesk } from "./inbox-support.js";
import { assertAccessible, eventually, launch } from "./support/browser.js";

let browser;
let desk;
before(async () => {
  browser = await launch();
  desk = await startDesk();
});
after(() => Promise.all([browser?.close(), desk?.stop()]));

test("a long thread opens at its end, loads earlier pages as staff scroll, and stays live", async (t) => {
  const visitor = await desk.visitor("Where is my book?");
  const note = (text) => desk.api("POST", `/conversations/${visitor.id}/notes`, { text });
  for (let number = 1; number <= 230; number++) await note(`Memo ${number}.`);
  const page = await desk.signIn(t, browser, "Ana", `all/${visitor.id}`);
  const notes = () => page.locator(".is-note").count();
  await inThread(page, "Memo 230.");
  assert.equal(await notes(), 100);

  const scrollToTop = (text) =>
    page
      .getByRole("log")
      .getByText(text)
      .evaluate((element) => {
        element.closest(".thread").scrollTop = 0;
        return element.getBoundingClientRect().top;
      });
  const top = await scrollToTop("Memo 131.");
  await eventually(notes, 200);
  const moved = (await page.getByRole("log").getByText("Memo 131.").boundingBox()).y - top;
  assert.ok(Math.abs(moved) < 2, `the reader's place moved by ${moved} pixels`);
  await assertAccessible(page);

  await scrollToTop("Memo 31.");
  await inThread(page, "Where is my book?");
  await page.getByRole("button", { name: "Show earlier messages" }).waitFor({ state: "hidden" });

  await note("The latest.");
  await inThread(page, "The latest.");
  assert.equal(await notes(), 231);
});

test("a request that waits on an earlier page is within reach", async (t) => {
  const visitor = await desk.visitor(REFUND);
  for (let left = 110; left > 0; left--) await desk.api("POST", `/conversations/${visitor.id}/notes`, { text: "Memo" });
  const page = await desk.signIn(t, browser, "Ana", `all/${visitor.id}`);
  await press(page, "Show the request");
  await press(page, "Deny");
  await page.getByRole("group", { name: "Approval" }).getByText("Denied").waitFor();
});

test("the lists and the overview say that the views are being rebuilt, until they are whole", async (t) => {
  const visitor = await desk.visitor("Hello");
  const page = await desk.signIn(t, browser, "Ana", "waiting");
  // A real rebuild ends at no moment that a test can choose, so the engine's answers are marked on their way.
  let rebuilding = { done: 1500, total: 4000 };
  await page.route(/api\/v1\/(conversations|overview)\?/, async (route) => {
    const response = await route.fetch();
    await route.fulfill({
      response,
      json: { ...(await response.json()), rebuilding, whole_since: rebuilding && Date.now() },
    });
  });
  const notice = page.getByText("being rebuilt: 1,500 of 4,000 conversations");
  for (const place of ["all", "overview"]) {
    rebuilding = { done: 1500, total: 4000 };
    await page.goto(`${desk.engine.url}/inbox#/${place}`);
    await notice.waitFor();
    if (place === "all") await eventually(async () => (await rowIds(page))[0], visitor.id);
    else await page.getByText(/Figures before .* are too low/).waitFor();
    await assertAccessible(page);
    rebuilding = null;
    await notice.waitFor({ state: "hidden" });
  }
  await page.unrouteAll({ behavior: "wait" });
});
