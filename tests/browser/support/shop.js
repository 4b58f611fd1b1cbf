import { Engine } from "./engine.js";
import { json, serve } from "./http.js";
import { startModel } from "./model.js";

export const RETURNS_URL = "https://lantern.example/returns";

/** Rules that would wreck a widget that they could reach. */
const SITE_STYLES = `html { font-size: 10px } body { font: 20px serif; letter-spacing: 2px; text-transform: uppercase }
  button, dialog, textarea, prusik-chat { display: none !important; color: red !important }`;
/** At `/app` the page is left to call `Prusik.signIn(getToken)` itself. */
const SITE_SCRIPT = `window.getToken = async () => {
    const response = await fetch("/token");
    if (!response.ok) throw new Error("No token just now");
    return response.text();
  };
  if (location.pathname !== "/app") window.prusikOptions = { getToken };`;
/** As `shop.token`, it makes `getToken` throw. */
export const TROUBLE = Symbol("trouble");

/** A small business: its backend, its site on an origin of its own, a model, and the engine between them. */
export async function startShop({ business = {}, agent = {}, widget = {}, settings = {} } = {}) {
  const shop = { calls: [], token: "", model: await startModel() };
  shop.backend = await serve(({ method, url, headers, body }) => {
    const subject = headers["x-subject"];
    shop.calls.push({ method, path: url.pathname, subject, body: body && JSON.parse(body) });
    return json({ note: method === "GET" ? `orders of ${subject}` : "cancelled" });
  });
  const pages = ({ url }) => sitePage(url, shop);
  shop.site = await serve(pages);
  shop.strangerSite = await serve(pages);
  shop.stop = async () => {
    await shop.engine?.stop();
    await Promise.all([shop.model, shop.backend, shop.site, shop.strangerSite].map((server) => server.stop()));
  };
  const manifest = {
    workspace: "lantern",
    business: { name: "Lantern Books", ...business },
    agent: {
      name: "Wren",
      instructions: "Help with orders.",
      tools: ["list_orders", "cancel_order"],
      links: { returns: RETURNS_URL },
      handoff: { when: ["The visitor is upset."] },
      ...agent,
    },
    auth: { public_key: "identity.pub" },
    backend: { base_url: shop.backend.url },
    widget: { allowed_origins: [shop.site.url], ...widget },
  };
  try {
    shop.engine = await Engine.start({ manifest, files: TOOLS, settings: { ...shop.model.settings, ...settings } });
  } catch (error) {
    await shop.stop();
    throw error;
  }
  return shop;
}

const TOOLS = {
  "tools/list_orders.yml": {
    description: "Lists the visitor's orders.",
    access: "private",
    request: { method: "GET", path: "/orders", headers: { "X-Subject": "$auth.subject" } },
    respond: { data: { note: "$.note" } },
  },
  "tools/cancel_order.yml": {
    description: "Cancels an order.",
    access: "private",
    effect: "write",
    parameters: {
      type: "object",
      properties: { order: { type: "string", title: "Order" }, reason: { type: "string", title: "Reason" } },
      required: ["order"],
    },
    approval: { by: "visitor", summary: "Cancel order {order}" },
    request: {
      method: "POST",
      path: "/orders/{order}/cancel",
      headers: { "X-Subject": "$auth.subject" },
      body: { reason: null },
    },
    respond: { data: { note: "$.note" } },
  },
};

function sitePage(url, { engine, token }) {
  if (url.pathname === "/token") return token === TROUBLE ? { status: 500 } : { body: token };
  if (url.pathname === "/site.css") return { headers: { "content-type": "text/css" }, body: SITE_STYLES };
  if (url.pathname === "/site.js") return { headers: { "content-type": "text/javascript" }, body: SITE_SCRIPT };
  // The least that the manual asks a strict site to allow.
  const policy = `default-src 'none'; style-src 'self'; img-src 'self'; script-src 'self' ${engine.url};
    connect-src 'self' ${engine.url}; require-trusted-types-for 'script';
    trusted-types ${url.pathname === "/no-policy" ? "'none'" : "prusik"}`;
  return {
    headers: { "content-type": "text/html; charset=utf-8", "content-security-policy": policy.replace(/\s+/g, " ") },
    body: `<!doctype html><html lang="en"><title>Lantern Books</title>
      <meta name="viewport" content="width=device-width, initial-scale=1">
      <link rel="stylesheet" href="/site.css"><script src="/site.js"></script>
      <main><h1>Lantern Books</h1><a href="/basket">Basket</a></main>
      <script src="${engine.url}/widget.js" async></script>`,
  };
}
