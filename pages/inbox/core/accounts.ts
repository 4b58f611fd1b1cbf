// The business's numbers and accounts.
import { signal } from "@preact/signals";
import { useEffect } from "preact/hooks";
import { get } from "./api";
import { channelName, type Snapshot } from "./format";

/** The names to filter by. There are none while each channel has one account. */
const names = signal<string[]>([]);

export function useAccounts(): string[] {
  useEffect(() => {
    get("/accounts").then(
      (accounts) => {
        const distinct = [...new Set(accounts.map(({ name }) => name))];
        const areSeveral = new Set(accounts.map(({ channel }) => channel)).size < accounts.length;
        names.value =
          areSeveral || (distinct.length > 1 && accounts.some(({ id, name }) => id !== name)) ? distinct : [];
      },
      () => undefined,
    );
  }, []);
  return names.value;
}

/** Its account, if the manifest names that or there are others to tell it from. */
export const accountOf = ({ account, account_id }: Snapshot) =>
  account && (account !== account_id || names.value.length > 0) ? account : undefined;

export const whereOf = (state: Snapshot): string =>
  [channelName(state.channel), accountOf(state)].filter(Boolean).join(" · ");
