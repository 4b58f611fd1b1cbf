/** @import { Overview, Period, Skipped, Tally, ToolFigures, View } from "../core/types" */
import { get, latestOnly, session } from "../core/api.js";
import { fill, h, markCurrent } from "../core/dom.js";
import {
  compact,
  DAY_MS,
  date,
  duration,
  HOUR_MS,
  moment,
  number,
  time,
  tokens,
  weekTime,
  words,
} from "../core/format.js";
import { cause, empty, table } from "../core/parts.js";
import { REBUILDING_GAP_MS, rebuildingNotice } from "../core/rebuilding.js";
import { drawChart, drawRanking } from "./chart.js";

const RANGES = { 1: "24 hours", 7: "7 days", 30: "30 days" };
const DAYS_DEFAULT = "7";
/** A few busy periods are drawn after quiet ones, so that no bar fills a chart. */
const PERIODS_MIN = { hour: 12, day: 7 };

/** @returns {View} */
export function openOverview() {
  const body = h("div", "page-body");
  const tabs = Object.entries(RANGES).map(([days, name]) =>
    h("a", { href: `#/overview?days=${days}`, "data-days": days }, name),
  );
  const title = h(
    "div",
    {},
    h("h2", {}, "Overview"),
    h("p", "quiet", `Live conversations. Times are in ${session.timezone}.`),
  );
  const head = h("div", "page-head", title, h("nav", { class: "tabs", "aria-label": "Period" }, ...tabs));
  const latest = latestOnly();
  /** During a rebuild it asks again until the figures are whole. @param {number} since @param {AbortSignal} signal */
  const count = async (since, signal) => {
    try {
      const asked = [
        get("/overview", { since }, signal),
        get("/tools", { since }, signal),
        get("/skipped", {}, signal),
      ];
      const [overview, tools, skipped] = await Promise.all(asked);
      const { rebuilding, whole_since } = overview.rebuilding ? overview : tools;
      const lacking = overview.lacking.length + tools.lacking.length > 0;
      const meaning = () =>
        whole_since > since ? `Figures before ${moment(whole_since)} are too low.` : "Figures may still rise.";
      fill(
        body,
        rebuilding && rebuildingNotice(rebuilding, meaning()),
        lacking && h("p", "problem", "These figures are too low: a part of the cluster is not answering."),
        ...report(overview, tools.tools),
        skippedItems(skipped),
      );
      if (rebuilding || lacking) setTimeout(() => signal.aborted || count(since, signal), REBUILDING_GAP_MS);
    } catch (error) {
      if (cause(error)) fill(body, h("p", "problem", cause(error)));
    }
  };
  return {
    element: h("div", "page", head, body),
    show({ query }) {
      const days = Object.keys(RANGES).find((days) => days === query.get("days")) ?? DAYS_DEFAULT;
      for (const tab of tabs) markCurrent(tab, tab.dataset.days === days);
      fill(body, h("p", "quiet", "Counting…"));
      count(Date.now() - Number(days) * DAY_MS, latest());
    },
    leave: latest,
  };
}

/** @param {Overview} overview @param {ToolFigures[]} tools */
function report(overview, tools) {
  if (overview.periods.length === 0) return [empty("chart", "Nothing happened in this period", "Choose a longer one.")];
  const rules = overview.blocks_by_rule.map(({ safeguard, rule, count }) => ({
    name: `${words(safeguard)}: ${words(rule).toLowerCase()}`,
    value: count,
  }));
  const ranking = rules.length ? drawRanking(rules) : h("p", "quiet", "Nothing was blocked.");
  return [
    totals(overview.totals),
    h("div", "charts", ...charts(overview), h("section", "panel", h("h3", {}, "Blocks by rule"), ranking)),
    toolTable(tools),
  ];
}

/** @param {Tally} tally */
function totals(tally) {
  const figures = [
    ["Conversations", number(tally.conversations)],
    ["Handoffs", number(tally.handoffs)],
    ["Blocks", number(tally.blocks)],
    ["Tool errors", number(tally.tool_errors)],
    ["Median reply", tally.reply_latency ? duration(tally.reply_latency.p50_ms) : "–"],
    ["Tokens", compact(tokens(tally.tokens))],
  ];
  return h("dl", "totals", ...figures.map(([name, value]) => h("div", "panel", h("dt", {}, name), h("dd", {}, value))));
}

/** @param {Overview} overview */
function charts({ period, periods: busy }) {
  const periods = [...busy];
  const length = period === "hour" ? HOUR_MS : DAY_MS;
  // Days count from noon, which a change of the clocks cannot move into another day.
  const first = busy[0].start + (period === "day" ? DAY_MS / 2 : 0);
  for (let back = 1; periods.length < PERIODS_MIN[period]; back += 1) periods.unshift({ start: first - back * length });
  const isToday = date(periods[0].start) === date(Date.now());
  const labels = periods.map(({ start }) => (period === "day" ? date(start) : isToday ? time(start) : weekTime(start)));
  const of = (
    /** @type {string} */ name,
    /** @type {string} */ tone,
    /** @type {(period: Period) => number | undefined} */ read,
  ) => ({
    name,
    tone: `tone-${tone}`,
    values: periods.map(read),
  });
  const counts = /** @type {const} */ ({ kind: "bars", labels, format: compact });
  const volume = [
    of("From visitors", "blue", (p) => p.visitor_messages ?? 0),
    of("Agent's replies", "teal", (p) => p.replies ?? 0),
  ];
  const waits = [
    of("Median", "teal", (p) => p.reply_latency?.p50_ms),
    of("95th percentile", "violet", (p) => p.reply_latency?.p95_ms),
  ];
  const trouble = [of("Blocks", "bad", (p) => p.blocks ?? 0), of("Tool errors", "violet", (p) => p.tool_errors ?? 0)];
  const spent = [of("In", "blue", (p) => p.tokens?.input ?? 0), of("Out", "teal", (p) => p.tokens?.output ?? 0)];
  return [
    drawChart({ ...counts, title: "Messages", series: volume }),
    drawChart({ ...counts, title: "Time to reply", kind: "lines", series: waits, format: duration }),
    drawChart({ ...counts, title: "Handoffs", series: [of("Requests for a person", "amber", (p) => p.handoffs ?? 0)] }),
    drawChart({ ...counts, title: "Tokens", kind: "stack", series: spent }),
    drawChart({ ...counts, title: "Blocks and tool errors", series: trouble }),
  ];
}

/** @param {ToolFigures[]} tools */
function toolTable(tools) {
  const byKey = (/** @type {Record<string, number>} */ counts) => {
    const text = Object.entries(counts).map(([key, count]) => `${number(count)} ${key}`);
    return text.length ? h("span", "problem", text.join(", ")) : "0";
  };
  const rows = tools.map(({ tool, calls, errors, refusals, approvals, latency }) => [
    h("code", {}, tool),
    number(calls),
    byKey(errors),
    byKey(refusals),
    number(approvals),
    latency ? duration(latency.p50_ms) : "–",
    latency ? duration(latency.p95_ms) : "–",
  ]);
  const heads = ["Tool", "Calls", "Errors", "Refused", "Approvals", "Median", "95th"];
  return h(
    "section",
    "panel",
    h("h3", {}, "Tools"),
    rows.length ? table("Tools", heads, rows) : h("p", "quiet", "No tool was called."),
  );
}

/** @param {Skipped[]} skipped */
function skippedItems(skipped) {
  const rows = skipped.map(({ at, channel, reason }) => [moment(at), words(channel), reason]);
  const title = "Webhook items that reached no conversation";
  return rows.length > 0 && h("section", "panel", h("h3", {}, title), table(title, ["When", "Channel", "Why"], rows));
}
