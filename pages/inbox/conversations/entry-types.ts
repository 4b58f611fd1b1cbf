import type { Schema } from "../../shared/types";

export type Entry = Schema<"Entry">;
export type EntryOf<Type extends Entry["type"]> = Extract<Entry, { type: Type }>;
