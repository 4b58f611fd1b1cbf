import { useEffect, useRef, useState } from "preact/hooks";
import type { Query } from "../../shared/types";
import { useAccounts } from "../core/accounts";
import { get, Refusal } from "../core/api";
import { forReader } from "../core/engine-words";
import { channelName, type Snapshot } from "../core/format";
import { Icon } from "../core/icons";
import { count, t } from "../core/language";
import { useRead } from "../core/live";
import { Button, Empty, Options, Problem, REBUILDING_GAP_MS, Rebuilding } from "../core/parts";
import { place, useKeys } from "../core/place";
import { session } from "../core/session";
import type { List } from "./lists";
import { Row } from "./summary";

const PAGE_ROWS = 50;
const GAP_MS = 500;
const TYPING_MS = 200;

/** `scope` is a filter of the API and its value, such as `channel=web`. */
type Asked = { text: string; scope: string; wanted: number; stopped?: boolean };

/** Hands over the matches as they are found. */
async function find(list: List, { text, scope, wanted }: Asked, signal: AbortSignal, show: (rows: Snapshot[]) => void) {
  const filter: Query<"/conversations"> = {
    ...list.filter(),
    ...Object.fromEntries(new URLSearchParams(scope)),
  };
  const [found, damaged] = [new Map<string, Snapshot>(), [] as string[]];
  const take = (states: Snapshot[]) => {
    for (const state of states.filter(list.keeps)) found.set(state.id, state);
    if (text) show([...found.values()]);
  };
  const id = text.match(/^c[0-9a-f]{16}\b/)?.[0];
  if (id) {
    take([await get("/conversations/{id}", { id, signal })]);
    show([...found.values()]);
    return { more: false, damaged, rebuilding: null };
  }
  try {
    if (text) take((await get("/conversations", { query: { ...filter, contact: text }, signal })).conversations);
  } catch (error) {
    // Digits that are refused as a phone number may be a date or an order's number, which the text search finds.
    if (!(error instanceof Refusal) || error.status !== 400) throw error;
  }
  for (let after: string | undefined; ; ) {
    const page = await get("/conversations", { query: { ...filter, text, after, limit: PAGE_ROWS }, signal });
    take(page.conversations);
    damaged.push(...page.damaged);
    after = page.next ?? undefined;
    if (after && found.size < wanted) continue;
    show([...found.values()]);
    return { more: Boolean(after), damaged, rebuilding: page.rebuilding };
  }
}

/** A live list. A search is not live: it shows its matches as they are found, and can be stopped. */
export function ListPane({ list, selected }: { list: List; selected?: string }) {
  const [accounts, linked] = [useAccounts(), place.value.query.get("only") ?? ""];
  const [asked, ask] = useState<Asked>({ text: "", scope: linked, wanted: PAGE_ROWS });
  const [[typed, setTyped], [rows, setRows]] = [useState(""), useState<Snapshot[]>([])];
  const [search, links] = [useRef<HTMLInputElement>(null), useRef<HTMLUListElement>(null)];
  const { data, error } = useRead(
    async (signal) => (asked.stopped ? undefined : find(list, asked, signal, setRows)),
    [asked],
    {
      follows: asked.text ? undefined : () => true,
      againAfterMs: (read) => Boolean(read?.rebuilding) && REBUILDING_GAP_MS,
      gapMs: GAP_MS,
    },
  );
  useEffect(() => {
    if (typed === asked.text) return;
    const timer = setTimeout(() => {
      setRows([]);
      ask(({ scope }) => ({ text: typed, scope, wanted: PAGE_ROWS }));
    }, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  const move = (step: number) => {
    const next = links.current?.querySelectorAll("a")[Math.max(0, rows.findIndex(({ id }) => id === selected) + step)];
    next?.focus();
    next?.click();
  };
  useKeys({ j: () => move(1), k: () => move(-1), "/": () => search.current?.focus() });
  const scopes: Record<string, string> = {
    "": t("All channels"),
    ...Object.fromEntries(session.channels.map((name) => [`channel=${name}`, channelName(name)])),
    ...Object.fromEntries(accounts.map((account) => [`${new URLSearchParams({ account })}`, account])),
    "rating=bad": t("Bad rating"),
    "env=preview": t("Preview"),
  };
  // The figures link to one account's bad ratings.
  scopes[asked.scope] ??= [t("Bad rating"), new URLSearchParams(asked.scope).get("account")].join(" · ");
  const [title, line] = asked.text
    ? (["No match", list.path === "all" ? "Try fewer words." : "Try fewer words, or search in All."] as const)
    : asked.scope
      ? (["No match", "Choose another channel or account."] as const)
      : list.empty;
  return (
    <section class="list" aria-label={t(list.title)}>
      <div>
        <div class="list-head">
          <h2>{t(list.title)}</h2>
          <select
            aria-label={t("Channel or account")}
            onChange={(event) => ask({ text: asked.text, scope: event.currentTarget.value, wanted: PAGE_ROWS })}
          >
            <Options of={scopes} chosen={asked.scope} />
          </select>
          <div class="search">
            <Icon name="search" />
            <input
              ref={search}
              type="search"
              placeholder={t("Words, name, phone or id")}
              aria-label={t("Search")}
              onInput={(event) => setTyped(event.currentTarget.value.trim())}
            />
          </div>
        </div>
        <div role="status">
          {data?.rebuilding && (
            <Rebuilding progress={data.rebuilding}>{t("Nothing is left out here, but a search is slower.")}</Rebuilding>
          )}
        </div>
      </div>
      <div class="scroll">
        <ul ref={links} class="rows">
          {rows.map((state) => (
            <Row key={state.id} state={state} href={`#/${list.path}/${state.id}`} current={state.id === selected} />
          ))}
        </ul>
        <div class="list-foot" role="status">
          <Problem error={error} />
          {asked.stopped && <p>{count(rows.length, "Stopped, with {n} result.", "Stopped, with {n} results.")}</p>}
          {asked.text && !asked.stopped && !data && !error && (
            <>
              <p>{t("Searching…")}</p>
              <Button work={() => ask({ ...asked, stopped: true })}>{t("Stop")}</Button>
            </>
          )}
          {data?.damaged.map((cause) => (
            <p key={cause} class="problem">
              {forReader(cause) || t("A conversation cannot be read. Tell your developer.")}
            </p>
          ))}
          {data && rows.length === 0 && (
            <Empty icon={asked.text ? "search" : list.icon} title={t(title)}>
              {t(line)}
            </Empty>
          )}
          {data?.more && (
            <Button work={() => ask({ ...asked, wanted: rows.length + PAGE_ROWS })}>{t("Show more")}</Button>
          )}
        </div>
      </div>
    </section>
  );
}
