import assert from "node:assert/strict";
import { createHmac } from "node:crypto";
import { after, before, test } from "node:test";
import { inThread, press, rowIds, startDesk } from "./inbox-support.js";
import { assertAccessible, eventually, launch } from "./support/browser.js";
import { json, serve } from "./support/http.js";

/** Only the second number's templates can be read. */
const [SECRET, NUMBER_ID, SECOND_ID] = ["0123456789abcdef0123456789abcdef", "1005", "1006"];
const READY = {
  name: "ready",
  language: "en",
  status: "APPROVED",
  category: "UTILITY",
  components: [{ type: "BODY", text: "<i>{{title}} is ready." }],
};
const UNDELIVERABLE = { error: { code: 131026, message: "Message undeliverable" } };

let browser;
let desk;
let graph;
let refusing = false;
const sent = [];
before(async () => {
  browser = await launch();
  graph = await serve(({ url, body }) => {
    if (url.pathname.endsWith("/message_templates")) {
      return url.pathname.includes("/8/") ? json({ data: [READY] }) : json({ error: { code: 200 } }, 403);
    }
    const message = JSON.parse(body || "{}");
    if (!message.type) return json({ success: true });
    if (refusing) return json(UNDELIVERABLE, 400);
    return json({ messages: [{ id: `wamid.out${sent.push(message)}` }] });
  });
  const settings = {
    PRUSIK_WHATSAPP_APP_SECRET: SECRET,
    PRUSIK_WHATSAPP_VERIFY_TOKEN: "verify-token",
    PRUSIK_WHATSAPP_TOKEN: "access-token",
    PRUSIK_WHATSAPP_PHONE_NUMBER_ID: `${NUMBER_ID},${SECOND_ID}`,
    PRUSIK_WHATSAPP_BUSINESS_ACCOUNT_ID: "7,8",
    PRUSIK_WHATSAPP_API_URL: `${graph.url}/v23.0`,
  };
  desk = await startDesk(settings, { accounts: { quay: { whatsapp: NUMBER_ID }, hill: { whatsapp: SECOND_ID } } });
});
after(() => Promise.all([browser?.close(), desk?.stop(), graph?.stop()]));

/** Gives the conversation of a message that `from` wrote `hours` ago. */
async function arrives(from, text, hours = 0, number = NUMBER_ID) {
  const timestamp = String(Math.floor(Date.now() / 1000) - hours * 3600);
  const value = {
    messaging_product: "whatsapp",
    metadata: { phone_number_id: number },
    contacts: [{ wa_id: from, profile: { name: "<b>Inês" } }],
    messages: [{ from, id: `wamid.${from}`, timestamp, type: "text", text: { body: text } }],
  };
  const entry = [{ id: "1", changes: [{ field: "messages", value }] }];
  const body = JSON.stringify({ object: "whatsapp_business_account", entry });
  const headers = { "x-hub-signature-256": `sha256=${createHmac("sha256", SECRET).update(body).digest("hex")}` };
  assert.ok((await fetch(`${desk.engine.url}/webhooks/whatsapp`, { method: "POST", headers, body })).ok);
  const listed = async () => (await desk.api("GET", `/conversations?contact=%2B${from}`)).conversations;
  await eventually(async () => (await listed()).length, 1);
  return (await listed())[0].id;
}

test("a failed send is tried again, beside the contact's name and number", async (t) => {
  refusing = true;
  const page = await desk.signIn(t, browser, "Rita", `all/${await arrives("447700900101", "say: It is ready")}`);
  await page.getByRole("button", { name: "Try again" }).waitFor();
  refusing = false;
  await page.getByRole("button", { name: "Try again" }).dblclick();
  await page.getByRole("group", { name: "Needs a person" }).waitFor({ state: "hidden" });
  await eventually(() => sent.filter(({ text }) => text?.body === "It is ready").length, 1);
  const contact = page.getByRole("complementary", { name: "Contact" });
  for (const text of ["<b>Inês", "+447700900101"]) await contact.getByText(text).waitFor();
});

test("when the window has closed, staff are told so and send a template", async (t) => {
  const page = await desk.signIn(t, browser, "Rita", `all/${await arrives("447700900102", "Hello", 30)}`);
  await page.getByText("The time for replies has passed. Send a template").waitFor();
  await press(page, "Send a template");
  await page.getByLabel("Template name").fill("reopen");
  await page.getByLabel("Its language").fill("pt_BR");
  await page.getByLabel("Its variables").fill("Inês");
  await assertAccessible(page);
  await press(page, "Send the template");
  await eventually(() => sent.flatMap(({ template }) => template?.name ?? []), ["reopen"]);
});

test("staff filter by account, and fill in an approved template as the customer will see it", async (t) => {
  const [, id] = [await arrives("447700900103", "Hello"), await arrives("447700900104", "Hello", 30, SECOND_ID)];
  const page = await desk.signIn(t, browser, "Ana", `all/${id}`);
  await page.getByLabel("Channel or account").selectOption("hill");
  await eventually(() => rowIds(page), [id]);
  await page.locator(".row").getByText("WhatsApp · hill").waitFor();
  await press(page, "Send a template");
  await page.getByLabel("{{title}}").fill("Emma");
  await page.getByRole("dialog").getByText("<i>Emma is ready.").waitFor();
  await assertAccessible(page);
  await press(page, "Send the template");
  await inThread(page, "Emma is ready.");
  const values = () => sent.find(({ template }) => template?.name === "ready")?.template.components[0].parameters;
  await eventually(values, [{ type: "text", parameter_name: "title", text: "Emma" }]);

  await page.goto(`${desk.engine.url}/inbox#/overview`);
  await page.getByLabel("Account", { exact: true }).selectOption("hill");
  await eventually(() => page.locator(".totals dd").first().textContent(), "1");
});
