// How each kind of entry looks in a thread.
/** @import { Child } from "../core/dom.js" */
/** @import { Attachment, Delivery, Entry, EntryOf } from "../core/types" */
import { flagButton } from "../agent/flag.js";
import { API, conversationPath, session } from "../core/api.js";
import { h, rendered } from "../core/dom.js";
import { duration, json, moment, number, time, words } from "../core/format.js";
import { icon } from "../core/icons.js";
import { button, facts, fold, marked, safeguardLabel, tag } from "../core/parts.js";
import { drawRules } from "./rules.js";

/** @typedef {{ id: string, href: string, act: (path: string) => Promise<unknown>, html?: string, quote: string }} Context */

const SHOWN_IMAGES = ["image/jpeg", "image/png", "image/gif", "image/webp"];
const TROUBLE = ["failed", "discarded", "unknown", "waiting"];
/** @type {Record<string, string>} */
const DISCARDS = {
  overtaken: "the visitor wrote again first",
  takeover: "a person took over",
  closed: "the conversation closed",
  cut_off: "it was cut off",
  rejected: "it failed the reply checks",
  opted_out: "the visitor opted out",
  silence: "the agent chose to send nothing",
};

/** @param {Entry} entry @param {Context} context */
export function drawEntry(entry, context) {
  const why = h("a", { href: `${context.href}/replay?at=${entry.seq}` }, "See why");
  // A blocked step has its tag, and the answer after it gives the reason.
  const onAnswer = entry.type === "tool" && entry.safeguard?.safeguard === "command_block";
  const label = entry.safeguard && !onAnswer && safeguardLabel(entry.safeguard, why);
  const author = entry.type === "reply" ? ` by-${entry.author.type}` : "";
  return h(
    "div",
    `entry is-${entry.type === "rules" ? "tool" : entry.type}${author}`,
    ...content(entry, context),
    label,
  );
}

/** @param {Entry} entry @param {Context} context @returns {Child[]} */
function content(entry, context) {
  switch (entry.type) {
    case "visitor":
      return visitor(entry, context);
    case "reply": {
      /** @type {Record<string, string>} */
      const names = { agent: session.agent, engine: "Automatic", business: session.business };
      const name = entry.author.name ?? names[entry.author.type];
      const flag = flagButton(entry, context.id);
      const foot = meta(h("strong", {}, name), time(entry.at), delivery(entry.delivery), entry.reaction, flag);
      return [h("div", "bubble", rendered(context.html ?? "")), foot];
    }
    case "draft":
      return [
        h("div", "bubble", marked(entry.text || "(empty)", entry.violations)),
        meta(h("strong", {}, "Draft"), `not sent: ${DISCARDS[entry.reason] ?? entry.reason}`),
      ];
    case "note":
      return [h("div", "bubble", plain(entry.text)), meta(h("strong", {}, `Note by ${entry.by.name}`), time(entry.at))];
    case "tool":
      return [tool(entry)];
    case "rules":
      return [drawRules(entry)];
    case "card":
      return [card(entry, context)];
    case "verdict":
      return [];
    default:
      return [h("p", "notice", `${entry.text.charAt(0).toUpperCase()}${entry.text.slice(1)} · ${time(entry.at)}`)];
  }
}

/** @param {string} text */
const plain = (text) => h("p", { class: "words", dir: "auto" }, text);
/** @param {Child[]} parts */
const meta = (...parts) => h("p", "meta", ...parts.map((part) => !!part && h("span", {}, part)));

/** @param {Delivery} delivery */
function delivery({ status, reason }) {
  const text = status === "unknown" ? "May not have left" : words(status);
  return h("span", TROUBLE.includes(status) ? "problem" : status, text, reason && `: ${reason}`);
}

/** @param {EntryOf<"visitor">} entry @param {Context} context */
function visitor(entry, { id, quote }) {
  const bubble = h(
    "div",
    "bubble",
    entry.context && h("blockquote", {}, entry.context),
    !!quote && h("blockquote", { dir: "auto" }, quote),
    ...entry.attachments.map((file) => attachment(file, id)),
    entry.unsent ? h("em", "quiet", "The visitor unsent this message.") : !!entry.text && plain(entry.text),
    entry.earlier.length > 0 && fold("Before it was edited", ...entry.earlier.map(plain)),
  );
  return [bubble, meta(h("span", "unseen", "Visitor "), time(entry.at), entry.reaction)];
}

/** @param {Attachment} file @param {string} id */
function attachment({ kind, name, media, content }, id) {
  const title = name ?? words(kind);
  const src = media && `${API}${conversationPath(id)}/media/${encodeURIComponent(media.id)}`;
  const size = media && ` · ${number(Math.ceil(media.bytes / 1024))} KB`;
  const label = [icon("file"), h("bdi", {}, title), size];
  const player = media?.mime.match(/^(audio|video)\//)?.[1];
  return h(
    "div",
    "attachment",
    SHOWN_IMAGES.includes(media?.mime ?? "")
      ? h("a", { href: src, target: "_blank" }, h("img", { src, alt: `Image from the visitor: ${title}` }))
      : h(src ? "a" : "span", { class: "file", href: src, download: src && title }, ...label),
    player && h(player === "audio" ? "audio" : "video", { src, controls: true, preload: "none", "aria-label": title }),
    content?.text && fold(kind === "audio" ? "Transcript" : "Its text", plain(content.text)),
    content?.reason && h("p", "quiet", `The agent could not read it: ${content.reason}`),
  );
}

/** @param {EntryOf<"tool">} entry */
function tool({ id, tool, answer, refusal, given: readAs, arguments: given }) {
  const result = answer?.result ?? refusal;
  const failed = result?.result === "error";
  const outcome = failed ? tag(words(result.error_key ?? "error"), "bad") : !result && tag("Running");
  const took = answer && h("span", {}, readAs && "for the rules · ", duration(answer.elapsed_ms ?? 0));
  const command = tool === "terminal" && /** @type {{ command?: unknown } | null} */ (given)?.command;
  return h(
    "details",
    "fold tool",
    h("summary", {}, icon("tool"), h("code", {}, typeof command === "string" ? command : tool), outcome, took),
    facts([
      ["Read by the engine as", readAs && h("code", {}, readAs)],
      ["Arguments", h("pre", {}, json(given))],
      ["Result", result && h("pre", {}, json(result))],
      ["HTTP status", answer?.status],
      ["Cause", answer?.detail],
      ["Call", h("span", "id", id)],
    ]),
  );
}

/** @param {EntryOf<"card">} entry @param {Context} context */
function card({ card, by, settlement, decided_by, expires_at, delivery: sent }, { act }) {
  const decide = (/** @type {string} */ verb) => () => act(`/approvals/${card.approval}/${verb}`);
  const standing = settlement
    ? tag(
        `${words(settlement)}${decided_by?.name ? ` by ${decided_by.name}` : ""}`,
        settlement === "approved" ? "good" : "",
      )
    : tag(by === "staff" ? "Needs your approval" : "Awaits the visitor's approval", "warn");
  // Staff may deny a visitor's request, and never approve it.
  const buttons = [by === "staff" && button("Approve", decide("approve"), "primary"), button("Deny", decide("deny"))];
  return h(
    "div",
    { class: "card", role: "group", "aria-label": "Approval" },
    standing,
    h("strong", { dir: "auto" }, card.summary),
    !!card.command && h("pre", { class: "command", dir: "ltr" }, card.command),
    facts(card.fields.map(({ label, value }) => [label, h("bdi", "words", value)])),
    sent && TROUBLE.includes(sent.status) && delivery(sent),
    !settlement && h("div", "buttons", ...buttons, h("span", "quiet", `Expires ${moment(expires_at)}`)),
  );
}
