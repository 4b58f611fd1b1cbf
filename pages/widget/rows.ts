// A conversation's items, grouped as the thread shows them.
import { rendered } from "../shared/markup";
import type { Labels } from "./labels";
import type { Item, ItemOf, Settings } from "./types";

/** A longer pause shows the speaker and the time again. */
const RUN_GAP_MS = 5 * 60 * 1000;

type Speaker = "visitor" | ItemOf<"reply">["from"];
type Names = { settings: Settings; labels: Labels };

export interface Row {
  item: Exclude<Item, { type: "settled" }>;
  speaker: Speaker;
  goesOn: boolean;
  /** Commands that followed one another. */
  steps: ItemOf<"step">[];
  /** Why a safeguard blocked a command before this answer. */
  block?: string;
  settlement?: ItemOf<"settled">["settlement"];
}

export function rowsOf(items: Item[]): Row[] {
  const rows: Row[] = [];
  let block: string | undefined;
  for (const item of items) {
    const last = rows.at(-1);
    if (item.type === "settled") {
      const card = rows.findLast((row) => row.item.type === "card" && row.item.approval === item.approval);
      if (card) card.settlement = item.settlement;
      continue;
    }
    if (item.type !== "step" || last?.item.type !== "step") {
      const speaker =
        item.type === "reply" ? item.from : ({ visitor: "visitor", step: "agent", card: "engine" } as const)[item.type];
      const goesOn = speaker === last?.speaker && item.at - last.item.at < RUN_GAP_MS;
      const answers = item.type === "reply" && speaker !== "staff";
      rows.push({ item, speaker, goesOn, steps: [], block: answers ? block : undefined });
      if (answers) block = undefined;
    }
    if (item.type === "step") {
      rows.at(-1)?.steps.push(item);
      block = item.reason ?? block;
    }
  }
  return rows;
}

export const nameOf = (speaker: Speaker, { settings: { agent, business }, labels }: Names): string =>
  ({ visitor: labels.you, agent, engine: business, staff: `${labels.team} · ${business}` })[speaker];

/** What a screen reader should say of the last item, if anything. */
export function spoken(items: Item[], names: Names): string {
  const [item, { labels }] = [items.at(-1), names];
  if (item?.type === "settled") return labels[item.settlement];
  if (item?.type === "card") return `${item.heading}: ${item.summary}. ${item.footer}`;
  if (item?.type !== "reply") return "";
  const block = rowsOf(items).at(-1)?.block;
  const words = [
    block && `${labels.block} ${block}`,
    item.file?.name ?? rendered(item.html ?? "", item.text).textContent,
    item.options?.map(({ label }) => label).join(", ") ?? item.link?.label,
  ];
  return `${nameOf(item.from, names)}: ${words.filter(Boolean).join(" ")}`;
}
