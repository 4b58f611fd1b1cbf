// What /api/v1 says of versions, flags and cases.
import type { Actor, Card, Otherwise, RuleVerdict } from "../core/types";

export type FileChange = { path: string; change: string };
export type Release = {
  action: "push" | "publish" | "rollback" | "edit";
  version: string;
  by: Actor;
  at: number;
  changes: FileChange[];
  forced: boolean;
  gate: { passed: number; unmet: string[]; overridden: string[] } | null;
};
export type Status = {
  live: string;
  live_follows_folder: boolean;
  preview: string;
  previous: string | null;
  unpublished: FileChange[];
  description: string | null;
  history: Release[];
};
export type RuleTrial = {
  tool: string;
  rule: string;
  otherwise: Otherwise;
  passed: number;
  stopped: number;
  errors: number;
  unjudged: number;
  calls: { conversation: string; seq: number; at: number; arguments: unknown; verdict: RuleVerdict }[];
};
export type Backtest = { conversations: number; rules: RuleTrial[] };
export type Flag = { id: string; conversation: string; reply: string; note: string; by: Actor; at: number };
export type Result = {
  version: string;
  at: number;
  verdict: "passed" | "failed" | "inconclusive";
  reasons: string[];
  old_reply: string | null;
  new_reply: string;
  calls: { tool: string; arguments: unknown }[];
};
export type Case = { name: string; flag: Flag | null; note: string | null; results: Result[] };
export type OwnCard = Card & { approve: string; deny: string };
export type Transcript = { conversation: string | null };
