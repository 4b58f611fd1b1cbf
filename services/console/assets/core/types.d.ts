// The parts of /api/v1 that the inbox reads. /openapi.json describes all of it.

export type Role = "supervisor" | "developer";
export type Member = { name: string; role: Role };
export type Session = Member & { csrf: string; business: string; agent: string; timezone: string; channels: string[] };
export type Actor = { name: string; via: string };
export type Label = { safeguard: string; reason: string };
export type Usage = { input?: number; output?: number; cached?: number };
export type Latency = { p50_ms: number; p95_ms: number };
export type Violation = { rule: string; text: string; reason: string };
export type Card = { approval: string; summary: string; command?: string; fields: { label: string; value: string }[] };
export type Pending = { id: string; conversation: string; tool: string; by: string; expires_at: number; card: Card };

export type Otherwise = "watch" | "staff" | "refuse" | "handoff";
export type RuleVerdict = {
  rule: string;
  require: string;
  otherwise: Otherwise;
  result: "passed" | "broken" | "waived" | "error";
  values?: { name: string; value: string }[];
  error?: string;
};

export type Need =
  | "unknown_write"
  | "requested"
  | "unanswered"
  | "failed_send"
  | "lost_history"
  | "apology"
  | "loop"
  | "paused"
  | "delayed";
export type UnknownWrite = { id: string; tool: string; arguments: Record<string, unknown>; at: number };

export type Snapshot = {
  id: string;
  channel: string;
  contact: string;
  env: string;
  name: string | null;
  phone: string | null;
  subject: string | null;
  handoff: "agent" | "waiting" | "human";
  owner: string | null;
  unanswered: boolean;
  needs: Need[];
  opted_out: "all" | "marketing" | null;
  unknown_writes: UnknownWrite[];
  closed: string | null;
  active_at: number;
  seq: number;
  visitor_messages: number;
  blocks: number;
  errors: number;
  preview: string;
  doing: string | null;
  approvals: Pending[];
  allowed_urls: { url: string; origin: string }[];
};
export type Rebuilding = { done: number; total: number };
export type Listing = {
  conversations: Snapshot[];
  damaged: string[];
  next: string | null;
  rebuilding: Rebuilding | null;
};

export type Delivery = { status: string; reason: string | null };
export type ToolResult = { result: string; message?: string; data?: unknown; error_key?: string };
export type Attachment = {
  kind: string;
  name: string | null;
  media: { id: string; mime: string; bytes: number } | null;
  content: { type: string; text?: string; reason?: string } | null;
};
type Items = {
  visitor: {
    text: string;
    earlier: string[];
    unsent: boolean;
    context: string | null;
    quotes: number | null;
    attachments: Attachment[];
    reaction: string | null;
  };
  reply: { author: { type: string; name?: string }; text: string; delivery: Delivery; reaction: string | null };
  draft: { text: string; reason: string; violations: Violation[] };
  verdict: { text: string; blocked: boolean };
  tool: {
    id: string;
    tool: string;
    arguments: unknown;
    refusal: ToolResult | null;
    answer: { result: ToolResult; status?: number; detail?: string; elapsed_ms?: number } | null;
    given: string | null;
  };
  rules: { tool: string; verdicts: RuleVerdict[] };
  card: {
    tool: string;
    by: string;
    expires_at: number;
    card: Card;
    delivery: Delivery | null;
    settlement: string | null;
    decided_by: Actor | null;
  };
  handoff: { state: string; text: string };
  note: { by: Actor; text: string };
  notice: { text: string };
};
export type EntryOf<T extends keyof Items> = { type: T; seq: number; at: number; safeguard: Label | null } & Items[T];
export type Entry = { [T in keyof Items]: EntryOf<T> }[keyof Items];
export type Thread = {
  entries: Entry[];
  state: Snapshot;
  html: Record<number, string>;
  earlier: number | null;
  quoted: Record<number, string>;
};

export type Step = {
  seq: number;
  at: number;
  kind: string;
  line: string;
  detail: string | null;
  duration_ms: number | null;
  tokens: Usage | null;
  workspace: string;
  trace: string | null;
  safeguard: Label | null;
  event: { text?: string; violations?: Violation[]; author?: { type: string } };
};
export type Report = { timeline: Step[]; state: Snapshot };
export type Finding = Label & {
  conversation: string;
  seq: number;
  at: number;
  rule: string;
  text: string | null;
  category: string | null;
  workspace: string;
  remedy: string;
};
export type PromptMessage = {
  type: string;
  header?: string;
  text?: string;
  content?: string;
  tool?: string;
  images?: unknown[];
  calls?: { name: string; arguments: unknown }[];
};
export type Asked = {
  inexact: string | null;
  left_out: { messages?: number };
  seq: number;
  prompt: { system: string; tools: unknown[]; messages: PromptMessage[] };
};

export type Tally = {
  conversations: number;
  visitor_messages: number;
  replies: number;
  handoffs: number;
  blocks: number;
  tool_errors: number;
  tokens: Usage;
  reply_latency: Latency | null;
};
export type Period = Partial<Tally> & { start: number };
export type Overview = {
  period: "hour" | "day";
  periods: Period[];
  totals: Tally;
  blocks_by_rule: { safeguard: string; rule: string; count: number }[];
  rebuilding: Rebuilding | null;
  whole_since: number | null;
  lacking: number[];
};
export type ToolFigures = {
  tool: string;
  calls: number;
  errors: Record<string, number>;
  refusals: Record<string, number>;
  approvals: number;
  latency: Latency | null;
};
export type Skipped = { at: number; channel: string; reason: string };

/** An address within the inbox: `#/page/rest?query`. */
export type Place = { page: string; rest: string[]; query: URLSearchParams };
export type Keys = Record<string, () => unknown>;

/** What a page shows. It stays while the address names its page. */
export type View = {
  element: HTMLElement;
  show(place: Place): void;
  /** A conversation changed or, with no id, any may have. */
  changed?(id?: string): void;
  /** The shortcuts that work now. */
  keys?(): Keys;
  leave?(): void;
};
export type Page = { path: string; title: string; icon: string; group: string; role?: Role; open(): View };
