import { eventually } from "./browser.js";

/** The widget, as a visitor uses it. */
export class Chat {
  constructor(page) {
    this.page = page;
    this.launcher = page.locator(".launcher");
    this.field = page.getByRole("textbox");
    this.log = page.getByRole("log");
    this.bubbles = page.locator(".row:not(.pending) .bubble");
  }

  static async open(page) {
    const chat = new Chat(page);
    await chat.launcher.click();
    return chat;
  }

  button(name) {
    return this.page.getByRole("button", { name, exact: true });
  }

  async write(text) {
    await this.field.fill(text);
    await this.field.press("Enter");
  }

  /** Writes, and waits for the next reply. */
  async ask(text, reply) {
    const replies = this.page.locator(".row:not(.visitor) .bubble").filter({ hasText: reply });
    const before = await replies.count();
    await this.write(text);
    await replies.nth(before).waitFor();
  }

  /** Waits until the conversation is exactly these messages. */
  shows(messages) {
    return eventually(async () => (await this.bubbles.allTextContents()).map((text) => text.trim()), messages);
  }

  async conversation(engine) {
    const { key } = await this.page.evaluate((name) => JSON.parse(localStorage[name]), `prusik:${engine.slug}`);
    const read = await fetch(`${engine.url}/api/v1/chat/messages`, { headers: { authorization: `Bearer ${key}` } });
    return (await read.json()).conversation;
  }

  attach(name, mimeType, buffer) {
    return this.page.locator("input[type=file]").setInputFiles({ name, mimeType, buffer });
  }
}
