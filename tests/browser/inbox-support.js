import assert from "node:assert/strict";
import { DESKTOP, eventually, visit } from "./support/browser.js";
import { Engine } from "./support/engine.js";
import { json, serve } from "./support/http.js";
import { startModel } from "./support/model.js";

export const PASSWORD = "wedge and throw";
export const BAD_URL = "https://refunds.example/claim";
export const REFUND = 'call: refund {"order": "1042"}';

const FILES = {
  "tools/refund.yml": {
    description: "Refunds an order.",
    effect: "write",
    parameters: { type: "object", properties: { order: { type: "string", title: "Order" } }, required: ["order"] },
    approval: { by: "staff", summary: "Refund order {order}" },
    request: { method: "POST", path: "/orders/{order}/refund" },
    respond: { data: { note: "$.note" } },
  },
};

/** A help desk: the engine, a model, a guardrail that flags "forbidden", a backend, and four staff accounts. A refund of the order "gateway" gets 504. */
export async function startDesk(moreSettings = {}, { agent, files, ...more } = {}) {
  const token = crypto.randomUUID();
  const model = await startModel();
  const refunds = [];
  const backend = await serve(({ url, body }) => {
    const flagged = body.includes("forbidden");
    if (url.pathname === "/v1/moderations") return json({ results: [{ flagged, categories: { illicit: flagged } }] });
    refunds.push(url.pathname);
    return url.pathname.includes("/gateway/") ? json({}, 504) : json({ note: "refunded" });
  });
  const manifest = {
    workspace: "lantern",
    business: { name: "Lantern Books", timezone: "Asia/Kolkata" },
    agent: {
      name: "Wren",
      instructions: "Help with orders.",
      tools: ["refund"],
      handoff: { when: ["Upset."] },
      ...agent,
    },
    backend: { base_url: backend.url },
    ...more,
  };
  const settings = {
    ...model.settings,
    PRUSIK_ADMIN_TOKEN: token,
    PRUSIK_GUARDRAIL_API: "moderations",
    PRUSIK_GUARDRAIL_URL: `${backend.url}/v1`,
    PRUSIK_WEB_RATE: "0",
    PRUSIK_MODEL_PRICE_IN: "2",
    PRUSIK_MODEL_PRICE_OUT: "8",
    ...moreSettings,
  };
  const stopOthers = () => Promise.all([model.stop(), backend.stop()]);
  const engine = await Engine.start({ manifest, files: { ...FILES, ...files }, settings }).catch(async (error) => {
    await stopOthers();
    throw error;
  });
  const fetchAs = (key, method, path, body) =>
    fetch(`${engine.url}/api/v1${path}`, {
      method,
      headers: { authorization: `Bearer ${key}` },
      body: JSON.stringify(body),
    });
  const apiAs = async (key, ...request) => {
    const response = await fetchAs(key, ...request);
    const text = await response.text();
    assert.ok(response.ok, `${response.url}: ${response.status} ${text}`);
    return text && JSON.parse(text);
  };
  const desk = {
    engine,
    refunds,
    fetch: (...request) => fetchAs(token, ...request),
    api: (...request) => apiAs(token, ...request),
    stop: () => engine.stop().then(stopOthers),

    /** A web visitor who has written `texts`, each once the engine had finished with the one before. */
    async visitor(...texts) {
      const { key } = await apiAs("", "POST", "/chat/visitors");
      const read = () => apiAs(key, "GET", "/chat/messages");
      const visitor = {
        async post(path, body) {
          await apiAs(key, "POST", `/chat/${path}`, body);
          visitor.id = (await read()).conversation;
          await eventually(async () => (await desk.api("GET", `/conversations/${visitor.id}`)).doing, null);
        },
        startOver: () => apiAs(key, "POST", "/chat/new"),
        write: (text) => visitor.post("messages", { text }),
        replies: async () => (await read()).items.filter((item) => item.type === "reply").map((item) => item.text),
      };
      for (const text of texts) await visitor.write(text);
      return visitor;
    },

    /** Signs in through the form, and arrives at `place`. */
    async signIn(test, browser, name, place = "", options = DESKTOP) {
      const page = await visit(test, browser, `${engine.url}/inbox#/${place}`, options);
      await enter(page, name);
      await page.locator(".shell").waitFor();
      return page;
    },
  };
  for (const [name, role] of Object.entries({
    Ana: "supervisor",
    Rita: "agent",
    Ben: "supervisor",
    Dev: "developer",
  })) {
    await desk.api("POST", "/staff", { name, role, password: PASSWORD });
  }
  return desk;
}

export async function enter(page, name, password = PASSWORD) {
  await page.getByLabel(/^(Name|Nome)$/).fill(name);
  await page.getByLabel(/^(Password|Senha)$/).fill(password);
  await page.getByRole("button", { name: /^(Sign in|Entrar)$/ }).click();
}

export const press = (page, name) => page.getByRole("button", { name, exact: true }).click();
export const menuLink = (page, name) => page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name });
export const inThread = (page, text) => page.getByRole("log").getByText(text).first().waitFor();
export const rowIds = (page) => page.locator(".row").evaluateAll((rows) => rows.map((row) => row.dataset.id));

export async function reply(page, text) {
  await page.getByRole("textbox", { name: "Reply" }).fill(text);
  await page.keyboard.press("Enter");
}
