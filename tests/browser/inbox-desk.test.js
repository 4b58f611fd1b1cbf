// A receptionist's ordinary day.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { enter, inThread, menuLink, PASSWORD, press, REFUND, reply, rowIds, startDesk } from "./inbox-support.js";
import { assertAccessible, eventually, launch, PHONE, visit } from "./support/browser.js";

const PERSON = "I want to talk to a person";

let browser;
let desk;
before(async () => {
  browser = await launch();
  desk = await startDesk();
});
after(() => Promise.all([browser?.close(), desk?.stop()]));

const stateOf = (visitor) => desk.api("GET", `/conversations/${visitor.id}`);
const attach = (page, name, mimeType, buffer) =>
  page.locator("input[type=file]").setInputFiles({ name, mimeType, buffer });

test("a shift in Portuguese on a phone: take over, saved reply, file, note, hand over", async (t) => {
  await desk.api("POST", "/replies", { title: "Horário <b>", text: "Abrimos às 9h <i>" });
  const visitor = await desk.visitor(PERSON);
  const page = await desk.signIn(t, browser, "Rita", "waiting", { ...PHONE, locale: "pt-BR" });
  await page.locator(`[data-id=${visitor.id}]`).click();
  await inThread(page, "O visitante pediu uma pessoa");
  await page.getByRole("button", { name: "Assumir" }).dblclick();
  await inThread(page, "Rita assumiu");
  assert.equal(await page.getByRole("dialog").count(), 0);

  await press(page, "Respostas salvas");
  await page.getByRole("searchbox").last().fill("horario");
  await assertAccessible(page);
  await page.getByRole("button", { name: "Horário <b>" }).click();
  await attach(page, "<u>mapa.txt", "text/plain", Buffer.from("À esquerda"));
  await page.getByRole("button", { name: "Remover <u>mapa.txt" }).waitFor();
  await press(page, "Enviar");
  await eventually(async () => (await visitor.replies()).length, 3);
  assert.equal((await visitor.replies())[1], "Abrimos às 9h <i>");
  await inThread(page, "<u>mapa.txt");
  assert.equal((await stateOf(visitor)).owner, "Rita");

  // A keyboard leaves about half of the screen.
  await page.setViewportSize({ width: 360, height: 400 });
  await page.getByRole("textbox", { name: "Resposta" }).focus();
  await eventually(async () => (await page.locator(".thread").boundingBox()).height > 120, true);
  await page.setViewportSize(PHONE.viewport);
  await page.getByRole("textbox", { name: "Resposta" }).blur();

  await press(page, "Contato");
  await page.getByRole("dialog").getByText("Não recusou mensagens").waitFor();
  await press(page, "Pronto");
  await press(page, "Passar");
  await page.getByRole("combobox", { name: "Colega" }).selectOption("Ben");
  await press(page, "Passar a conversa");
  await inThread(page, "Rita passou para Ben");
  await assertAccessible(page);
});

test("a message in a conversation that you hold is marked and announced, until you read it", async (t) => {
  const visitor = await desk.visitor("Hello");
  const page = await desk.signIn(t, browser, "Ana", `all/${visitor.id}`);
  await reply(page, "Ana here.");
  await page.locator(".who").getByText("With you").waitFor();
  await menuLink(page, "Mine").click();
  const unread = page.locator(`[data-id=${visitor.id}]`).getByText("Unread");
  await page.getByText("Choose a conversation").waitFor();
  await visitor.write("One more thing");
  await unread.waitFor({ state: "attached" });
  await page.getByRole("status").getByRole("link").first().waitFor();
  await page.locator(`[data-id=${visitor.id}]`).click();
  await unread.waitFor({ state: "detached" });
});

test("an approval stays in sight as the visitor writes on, and an agent cannot give it", async (t) => {
  const visitor = await desk.visitor(REFUND, ...Array.from({ length: 6 }, (_, at) => `say: Line ${at}`));
  const page = await desk.signIn(t, browser, "Rita", `all/${visitor.id}`);
  await page.getByRole("group", { name: "Needs a person" }).getByText("Refund order 1042").waitFor();
  await press(page, "Show the request");
  await inThread(page, "Needs a supervisor's approval");
  assert.equal(await page.getByRole("button", { name: "Approve" }).count(), 0);
  assert.equal(await menuLink(page, "Versions").count(), 0);
});

test("a draft and its mode survive a closed tab, and a file past the limit is refused with it", async (t) => {
  const visitor = await desk.visitor("Hello");
  const first = await desk.signIn(t, browser, "Ana", `all/${visitor.id}`);
  await press(first, "Note");
  await first.keyboard.type("Owes 40");
  const page = await first.context().newPage();
  await page.goto(first.url());
  await first.close();
  assert.equal(await page.getByRole("textbox", { name: "Note" }).inputValue(), "Owes 40");
  await press(page, "Reply");
  await attach(page, "scan.pdf", "application/pdf", Buffer.alloc(17 * 2 ** 20));
  await page
    .getByRole("alert")
    .getByText(/scan.pdf is too large.*16 MB/)
    .waitFor();
  assert.deepEqual(await visitor.replies(), ["Noted."]);
});

test("a conversation closed unanswered leads to the open one, and can be dismissed", async (t) => {
  const visitor = await desk.visitor(PERSON);
  const closed = visitor.id;
  await visitor.startOver();
  const page = await desk.signIn(t, browser, "Ana", `waiting/${closed}`);
  await eventually(async () => (await rowIds(page)).includes(closed), true);
  await press(page, "Dismiss");
  await eventually(async () => (await rowIds(page)).includes(closed), false);
  await visitor.write("Anyone?");
  await page.getByRole("link", { name: "Go to the open conversation" }).click();
  await inThread(page, "Anyone?");
  await page.getByRole("complementary", { name: "Contact" }).getByRole("link").click();
  await inThread(page, PERSON);
});

test("people change their password and language, and a removed account's conversation waits", async (t) => {
  await desk.api("POST", "/staff", { name: "Lia", role: "agent", password: PASSWORD });
  const visitor = await desk.visitor("Hello");
  const page = await desk.signIn(t, browser, "Lia", `all/${visitor.id}`);
  await press(page, "Take over");
  await press(page, "Your account");
  await page.getByLabel("Current password").fill("not this one");
  await page.getByLabel("New password").fill("another long one");
  await press(page, "Change password");
  await page.getByText("Your current password is wrong").waitFor();
  await page.getByLabel("Current password").fill(PASSWORD);
  await press(page, "Change password");
  await page.getByText("Your password is changed").waitFor();
  await press(page, "Your account");
  await page.getByLabel("Language").selectOption("es");
  await page.getByRole("link", { name: "En espera" }).waitFor();

  const elsewhere = await visit(t, browser, `${desk.engine.url}/inbox`);
  await enter(elsewhere, "Lia", "another long one");
  await elsewhere.getByRole("link", { name: "En espera" }).waitFor();
  const supervisor = await desk.signIn(t, browser, "Ana", "waiting");
  await desk.api("DELETE", "/staff/Lia");
  await eventually(async () => (await rowIds(supervisor)).includes(visitor.id), true);
  // Both of her pages reload, and a browser that is closed in the middle of that can hang.
  for (const hers of [page, elsewhere]) await hers.getByRole("heading", { name: "Sign in" }).waitFor();
});

test("a change of password signs none of the person's own tabs out", async (t) => {
  await desk.api("POST", "/staff", { name: "Noa", role: "agent", password: PASSWORD });
  const visitor = await desk.visitor("Hello");
  const page = await desk.signIn(t, browser, "Noa", `all/${visitor.id}`);
  const other = await page.context().newPage();
  await other.goto(page.url());
  await inThread(other, "Hello");
  await other.evaluate(() => Object.assign(window, { wasHere: true }));
  // This read left with the old cookie, and is refused once the password has changed.
  const [left, changed] = [0, 1].map(() => {
    const event = {};
    return Object.assign(event, { promise: new Promise((resolve) => (event.resolve = resolve)) });
  });
  const hold = async (route) => {
    left.resolve();
    await changed.promise;
    await route.fulfill({ status: 401, json: { error: "you are not signed in" } });
  };
  await page.route(/\/thread/, hold, { times: 1 });
  await visitor.write("One more thing");
  await left.promise;
  await press(page, "Your account");
  await page.getByLabel("Current password").fill(PASSWORD);
  await page.getByLabel("New password").fill("another long one");
  await page.evaluate(() => Object.assign(window, { wasHere: true }));
  await press(page, "Change password");
  await page.getByText("Your password is changed").waitFor();
  changed.resolve();
  await inThread(page, "One more thing");
  await reply(other, "From my other tab");
  await eventually(async () => (await visitor.replies()).at(-1), "From my other tab");
  for (const tab of [page, other]) assert.ok(await tab.evaluate(() => window.wasHere));
});

test("the last developer stays, and access by link is listed and ended", async (t) => {
  const { path } = await desk.api("POST", "/staff/links", { name: "Temp", role: "agent" });
  const guest = await visit(t, browser, desk.engine.url + path);
  await guest.locator(".shell").waitFor();
  const page = await desk.signIn(t, browser, "Dev", "staff");
  await page.getByRole("row", { name: "Temp" }).getByRole("button", { name: "End" }).click();
  await guest.getByRole("heading", { name: "Sign in" }).waitFor();
  await page.getByRole("row", { name: /^Dev / }).getByRole("button", { name: "Remove" }).click();
  await page.getByRole("dialog").getByRole("button", { name: "Remove" }).click();
  await page.getByText(/last developer/i).waitFor();
});

test("two inboxes on one host do not sign each other out", async (t) => {
  const other = await startDesk();
  t.after(other.stop);
  const page = await desk.signIn(t, browser, "Ana");
  const second = await page.context().newPage();
  await second.goto(`${other.engine.url}/inbox`);
  await enter(second, "Ben");
  await second.locator(".shell").waitFor();
  await page.reload();
  await page.locator(".account").getByText("Ana").waitFor();
});

test("the owner's figures show cost, and export as CSV", async (t) => {
  await desk.visitor("Hello");
  const page = await desk.signIn(t, browser, "Ana", "overview");
  for (const text of ["Resolved with no person", "First human reply", /in all, for the model alone/]) {
    await page.getByText(text).first().waitFor();
  }
  const [download] = await Promise.all([page.waitForEvent("download"), press(page, "Export figures as CSV")]);
  const [head, ...rows] = readFileSync(await download.path(), "utf8")
    .trimEnd()
    .split("\r\n");
  assert.match(head, /^\ufeff"Period","Conversations"/);
  const { totals } = await desk.api("GET", "/overview");
  assert.equal(rows.at(-1).split(",").slice(0, 2).join(), `"Total",${totals.conversations}`);
});

test("a recording plays, and is fetched by ranges", async (t) => {
  const samples = Buffer.alloc(16_000, 128);
  // One channel of 8,000 one-byte samples a second.
  const format = Buffer.from("1000000001000100401f0000401f000001000800", "hex");
  const length = (bytes) => Buffer.from(new Uint32Array([bytes]).buffer);
  const parts = ["RIFF", length(samples.length + 36), "WAVEfmt ", format, "data", length(samples.length), samples];
  const data = Buffer.concat(parts.map((part) => Buffer.from(part))).toString("base64");
  const visitor = await desk.visitor("Hello");
  await visitor.post("uploads", { name: "voice.wav", mime: "audio/wav", data });
  const page = await desk.signIn(t, browser, "Ana", "waiting");
  const answer = page.waitForResponse(/\/media\//);
  await page.goto(`${desk.engine.url}/inbox#/all/${visitor.id}`);
  await page.locator("audio").click({ position: { x: 20, y: 20 } });
  await eventually(() => page.locator("audio").evaluate((audio) => [audio.duration, audio.currentTime > 0]), [2, true]);
  assert.equal((await answer).status(), 206);
});

test("Explain says when no contact has a number", async (t) => {
  const page = await desk.signIn(t, browser, "Ana", "explain");
  await page.getByLabel("What was reported").fill("+44 7700 900999");
  await press(page, "Explain");
  await page.getByText("No contact matches").waitFor();
});
