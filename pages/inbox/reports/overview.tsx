import type { Answer, Schema } from "../../shared/types";
import { useAccounts } from "../core/accounts";
import { get, query } from "../core/api";
import { forReader, safeguardName, words } from "../core/engine-words";
import {
  channelName,
  DAY_MS,
  date,
  duration,
  HOUR_MS,
  moment,
  money,
  number,
  time,
  wallClock,
  weekTime,
} from "../core/format";
import { type Phrase, t } from "../core/language";
import { useRead } from "../core/live";
import { Button, Empty, Options, Page, Panel, Problem, REBUILDING_GAP_MS, Rebuilding, Table } from "../core/parts";
import { place } from "../core/place";
import { session } from "../core/session";
import { Chart, Ranking, type Series } from "./chart";
import { saveCsv } from "./csv";

type Figures = Answer<"get", "/overview">;
type Tally = Schema<"Tally">;
type Period = Partial<Tally> & { start: number };
type ToolFigures = Schema<"ToolFigures">;

const RANGES: Record<string, Phrase> = { 1: "24 hours", 7: "7 days", 30: "30 days" };
const DAYS_DEFAULT = "7";
/** A few busy periods are drawn after quiet ones, so that no bar fills a chart. */
const PERIODS_MIN = { hour: 12, day: 7 };

export function Overview() {
  const days = Object.keys(RANGES).find((days) => days === place.value.query.get("days")) ?? DAYS_DEFAULT;
  const [accounts, account] = [useAccounts(), place.value.query.get("account") ?? ""];
  const { data, error } = useRead(
    async (signal) => {
      const since = Date.now() - Number(days) * DAY_MS;
      const [figures, tools, skipped] = await Promise.all([
        get("/overview", { query: { since, account, until_now: true }, signal }),
        get("/tools", { query: { since, account }, signal }),
        get("/skipped", { signal }),
      ]);
      const { rebuilding, whole_since } = figures.rebuilding ? figures : tools;
      const [lacking, lowUntil] = [
        figures.lacking.length + tools.lacking.length > 0,
        (whole_since ?? 0) > since && whole_since,
      ];
      return { figures, tools: tools.tools, skipped, rebuilding, lacking, lowUntil };
    },
    [days, account],
    { againAfterMs: ({ rebuilding, lacking }) => (rebuilding || lacking ? REBUILDING_GAP_MS : 60_000) },
  );
  const tabs = (
    <nav class="tabs" aria-label={t("Period")}>
      {Object.entries(RANGES).map(([length, name]) => (
        <a
          key={length}
          href={`#/overview${query({ days: length, account })}`}
          aria-current={length === days ? "page" : undefined}
        >
          {t(name)}
        </a>
      ))}
    </nav>
  );
  return (
    <Page
      title={t("Overview")}
      lead={t("Live conversations. Times are in {zone}.", { zone: session.timezone })}
      aside={
        <div class="buttons wrapping">
          {accounts.length > 0 && (
            <select
              aria-label={t("Account")}
              onChange={(event) => location.assign(`#/overview${query({ days, account: event.currentTarget.value })}`)}
            >
              <option value="">{t("All accounts")}</option>
              <Options of={Object.fromEntries(accounts.map((name) => [name, name]))} chosen={account} />
            </select>
          )}
          {tabs}
        </div>
      }
    >
      <Problem error={error} />
      {!data && !error && <p class="quiet">{t("Counting…")}</p>}
      {data?.rebuilding && (
        <Rebuilding progress={data.rebuilding}>
          {data.lowUntil
            ? t("Figures before {time} are too low.", { time: moment(data.lowUntil) })
            : t("Figures may still rise.")}
        </Rebuilding>
      )}
      {data?.lacking && (
        <p class="problem">{t("These figures are too low: a part of the cluster is not answering.")}</p>
      )}
      {data?.figures.periods.length === 0 && (
        <Empty icon="chart" title={t("Nothing happened in this period")}>
          {t("Choose a longer one.")}
        </Empty>
      )}
      {data && data.figures.periods.length > 0 && (
        <>
          <Totals tally={data.figures.totals} />
          {data.figures.totals.ratings.asked > 0 && <Ratings ratings={data.figures.totals.ratings} account={account} />}
          <Charts figures={data.figures} />
          <Tools tools={data.tools} />
          <div class="buttons wrapping">
            <Button work={() => exportPeriods(data.figures)}>{t("Export figures as CSV")}</Button>
            <Button work={() => exportTools(data.tools)}>{t("Export tools as CSV")}</Button>
          </div>
        </>
      )}
      {data && data.skipped.length > 0 && <Skipped items={data.skipped} />}
    </Page>
  );
}

function Totals({ tally }: { tally: Tally }) {
  const { asked, resolved_alone: alone, cost, conversations } = tally;
  const median = (latency?: Schema<"Latency"> | null) => (latency ? duration(latency.p50_ms) : "–");
  const figures: [Phrase, string, string?][] = [
    ["Conversations", number(conversations)],
    ["Handoffs", number(tally.handoffs)],
    ["Blocks", number(tally.blocks)],
    ["Tool errors", number(tally.tool_errors)],
    ["Model failures", number(tally.model_failures)],
    ["Median reply", median(tally.reply_latency)],
    [
      "Resolved with no person",
      asked ? number(alone / asked, { style: "percent" }) : "–",
      t(
        "{alone} of the {asked} in which a visitor asked something: the agent answered, and no person was asked for, needed or involved.",
        { alone, asked },
      ),
    ],
    [
      "First human reply",
      median(tally.human_reply_latency),
      t("The median time from a request for a person, nights included."),
    ],
    [
      "Cost for each conversation",
      cost != null && conversations ? money(cost / conversations) : "–",
      cost == null
        ? t("Ask your developer to set the model's prices.")
        : t("{amount} in all, for the model alone.", { amount: money(cost) }),
    ],
  ];
  const group = (some: typeof figures, name: string) => (
    <dl class={`totals ${name}`}>
      {some.map(([name, value, method]) => (
        <div key={name} class="panel">
          <dt>{t(name)}</dt>
          <dd>{value}</dd>
          {method && <dd class="quiet">{method}</dd>}
        </div>
      ))}
    </dl>
  );
  return (
    <>
      {group(figures.slice(0, 6), "")}
      {group(figures.slice(6), "explained")}
    </>
  );
}

function Ratings({ ratings: { asked, good, okay, bad }, account }: { ratings: Tally["ratings"]; account: string }) {
  const only = query({ rating: "bad", account }).slice(1);
  const rows = [
    { name: t("Good"), value: good, tone: "teal" },
    { name: t("Okay"), value: okay, tone: "amber" },
    { name: t("Bad"), value: bad },
  ];
  return (
    <Panel title={t("Ratings")}>
      <Ranking rows={rows} />
      <p class="quiet">
        {t("{n} of the {asked} who were asked gave one.", { n: good + okay + bad, asked })}{" "}
        {bad > 0 && <a href={`#/all${query({ only })}`}>{t("Read the badly rated conversations")}</a>}
      </p>
    </Panel>
  );
}

function Charts({ figures: { period, periods: busy, blocks_by_rule } }: { figures: Figures }) {
  const periods: Period[] = [...busy];
  const length = period === "hour" ? HOUR_MS : DAY_MS;
  // Days count from noon, which a change of the clocks cannot move into another day.
  const first = busy[0].start + (period === "day" ? DAY_MS / 2 : 0);
  for (let back = 1; periods.length < PERIODS_MIN[period]; back += 1) periods.unshift({ start: first - back * length });
  const isToday = date(periods[0].start) === date(Date.now());
  const labels = periods.map(({ start }) => (period === "day" ? date(start) : isToday ? time(start) : weekTime(start)));
  const of = (name: Phrase, tone: string, read: (period: Period) => number | undefined): Series => ({
    name: t(name),
    tone: `tone-${tone}`,
    values: periods.map(read),
  });
  const rules = blocks_by_rule.map(({ safeguard, rule, count }) => ({
    name: `${safeguardName(safeguard)}: ${words(rule).toLowerCase()}`,
    value: count,
  }));
  return (
    <div class="charts">
      <Chart
        title={t("Messages")}
        labels={labels}
        series={[
          of("From visitors", "blue", (p) => p.visitor_messages ?? 0),
          of("Agent's replies", "teal", (p) => p.replies ?? 0),
        ]}
      />
      <Chart
        title={t("Time to reply")}
        labels={labels}
        kind="lines"
        brief={duration}
        exact={(ms) => `${number(ms)} ms`}
        series={[
          of("Median", "teal", (p) => p.reply_latency?.p50_ms),
          of("95th percentile", "violet", (p) => p.reply_latency?.p95_ms),
        ]}
      />
      <Chart
        title={t("Handoffs")}
        labels={labels}
        series={[
          of("Resolved with no person", "teal", (p) => p.resolved_alone ?? 0),
          of("Requests for a person", "amber", (p) => p.handoffs ?? 0),
        ]}
      />
      <Chart
        title={t("Tokens")}
        labels={labels}
        kind="stack"
        series={[of("In", "blue", (p) => p.tokens?.input ?? 0), of("Out", "teal", (p) => p.tokens?.output ?? 0)]}
      />
      <Chart
        title={t("Blocks and failures")}
        labels={labels}
        series={[
          of("Blocks", "bad", (p) => p.blocks ?? 0),
          of("Tool errors", "violet", (p) => p.tool_errors ?? 0),
          of("Model failures", "amber", (p) => p.model_failures ?? 0),
        ]}
      />
      <Panel title={t("Blocks by rule")}>
        {rules.length ? <Ranking rows={rules} /> : <p class="quiet">{t("Nothing was blocked")}</p>}
      </Panel>
    </div>
  );
}

const TOOL_HEADS: Phrase[] = ["Tool", "Calls", "Errors", "Refused", "Approvals", "Median (ms)", "95th percentile (ms)"];

function Tools({ tools }: { tools: ToolFigures[] }) {
  const byKey = (counts: Record<string, number>) => {
    const text = Object.entries(counts).map(([key, count]) => `${number(count)} ${key}`);
    return text.length ? <span class="problem">{text.join(", ")}</span> : "0";
  };
  return (
    <Panel title={t("Tools")}>
      {tools.length === 0 ? (
        <p class="quiet">{t("No tool was called.")}</p>
      ) : (
        <Table label={t("Tools")} heads={TOOL_HEADS.map((head) => t(head))}>
          {tools.map(({ tool, calls, errors, refusals, approvals, latency }) => (
            <tr key={tool}>
              <td>
                <code>{tool}</code>
              </td>
              <td>{number(calls)}</td>
              <td>{byKey(errors)}</td>
              <td>{byKey(refusals)}</td>
              <td>{number(approvals)}</td>
              <td>{latency ? number(latency.p50_ms) : "–"}</td>
              <td>{latency ? number(latency.p95_ms) : "–"}</td>
            </tr>
          ))}
        </Table>
      )}
    </Panel>
  );
}

const Skipped = ({ items }: { items: Schema<"Skipped">[] }) => (
  <Panel title={t("Webhook items that reached no conversation")}>
    <Table label={t("Webhook items that reached no conversation")} heads={[t("When"), t("Channel"), t("Cause")]}>
      {items.map((item) => (
        <tr key={item}>
          <td>{moment(item.at)}</td>
          <td>{channelName(item.channel)}</td>
          <td lang="en">{forReader(item.reason)}</td>
        </tr>
      ))}
    </Table>
  </Panel>
);

const COLUMNS: [Phrase, (tally: Tally) => number | null | undefined][] = [
  ["Conversations", (p) => p.conversations],
  ["With a question", (p) => p.asked],
  ["Resolved with no person", (p) => p.resolved_alone],
  ["From visitors", (p) => p.visitor_messages],
  ["Agent's replies", (p) => p.replies],
  ["Requests for a person", (p) => p.handoffs],
  ["Median reply (ms)", (p) => p.reply_latency?.p50_ms],
  ["First human reply (ms)", (p) => p.human_reply_latency?.p50_ms],
  ["Blocks", (p) => p.blocks],
  ["Tool errors", (p) => p.tool_errors],
  ["Model failures", (p) => p.model_failures],
  ["Tokens in", (p) => p.tokens.input ?? 0],
  ["Tokens out", (p) => p.tokens.output ?? 0],
  ["Model cost", (p) => p.cost],
  ["Asked for a rating", (p) => p.ratings.asked],
  ["Good", (p) => p.ratings.good],
  ["Okay", (p) => p.ratings.okay],
  ["Bad", (p) => p.ratings.bad],
];

function exportPeriods({ periods, totals }: Figures): void {
  const row = (name: string, tally: Tally) => [name, ...COLUMNS.map(([, read]) => read(tally))];
  const heads = [t("Period"), ...COLUMNS.map(([name]) => t(name))];
  saveCsv(`${t("Figures").toLowerCase()}.csv`, [
    heads,
    ...periods.map((period) => row(wallClock(period.start), period)),
    row(t("Total"), totals),
  ]);
}

function exportTools(tools: ToolFigures[]): void {
  const sum = (counts: Record<string, number>) => Object.values(counts).reduce((a, b) => a + b, 0);
  const rows = tools.map((one) => [
    one.tool,
    one.calls,
    sum(one.errors),
    sum(one.refusals),
    one.approvals,
    one.latency?.p50_ms,
    one.latency?.p95_ms,
  ]);
  saveCsv(`${t("Tools").toLowerCase()}.csv`, [TOOL_HEADS.map((head) => t(head)), ...rows]);
}
