// What the API gives, as far as the pages use it. GET /v1/openapi.json has the whole of it.

export type Role = "runner" | "approver" | "admin";
export type Extent = "once" | "session" | "lease";
export type Answer = "approve" | "approve-session" | "approve-lease" | "skip" | "deny";
export type Verdict = "allow" | "pass" | "ask" | "deny";

export interface Holder {
  name: string;
  role: Role;
  groups: string[];
  expires: number | null;
}

export interface Token extends Holder {
  created: number;
}

/** What a page is drawn with. The signal ends when the person leaves the page. */
export interface View {
  root: HTMLElement;
  /** What follows the page's name in the link, as in `#request/ID`. */
  argument: string;
  query: URLSearchParams;
  me: Holder;
  signal: AbortSignal;
}

export interface Request {
  id: string;
  status: "pending" | "approved" | "skipped" | "denied" | "revoked";
  created_at: string;
  expires_at: string;
  agent: string;
  tool: string;
  server: string | null;
  preview: string;
  subject?: string;
  rule: string;
  reason: string;
  message: string;
  cwd: string;
  branch: string;
  commit: string;
  session: string | null;
  task: string | null;
  scope: string;
  person?: string;
  repository?: string;
  runner?: string;
  runner_gone?: boolean;
  lease: { category?: string; server?: string } | null;
  grant_seconds: number;
  approvers?: { rule: string; names: string[] }[];
  may_approve?: boolean;
  extent: Extent | null;
  decided_by: string | null;
  decided_at: string | null;
  note: string | null;
}

export interface Row {
  id: number;
  owner: string;
  runner: string;
  /** Any JSON that a runner has sent. */
  entry: Record<string, unknown>;
  answer?: { status: string; by: string | null; extent: Extent | null; time: string };
}

export interface Session {
  id: string;
  runner: string;
  agent: string;
  project: string;
  person: string;
  repository: string;
  opened: number;
  updated: number;
  calls: number;
  tokens: number;
  usd: number;
  unpriced: string;
  /** Any JSON that a runner has sent. */
  todos: unknown[];
}

export interface Sum {
  total: number;
  turns: number;
  cost_usd: number;
  unpriced_tokens: number;
}

export interface NamedSum extends Sum {
  name: string;
}

export interface Spend {
  zone: string;
  total: Sum;
  people: NamedSum[];
  repositories: NamedSum[];
  models: NamedSum[];
  days: NamedSum[];
}

export interface Runner {
  owner: string;
  runner: string;
  version: string;
  policy: string;
  problem: string;
  seen: number;
  alive: boolean;
  current: boolean;
  on_trial: boolean;
}

export interface Version {
  version: number;
  /** Null for the policy. */
  module: string | null;
  digest: string;
  author: string;
  note: string;
  created: number;
  state: "draft" | "trial" | "published" | "retired";
  replaced: number | null;
}

export interface ComparedVersion extends Version {
  text: string | null;
  against: number | null;
  diff: string;
}

export interface Change {
  entry: number;
  time: string;
  runner: string;
  session: string | null;
  person: string | null;
  repository: string | null;
  tool: string;
  subject: string;
  masked: boolean;
  before: { verdict: Verdict; rule: string };
  after: { verdict: Verdict; rule: string };
}

export interface Outcome {
  calls: number;
  masked: number;
  changed: number;
  before: Record<Verdict, number>;
  after: Record<Verdict, number>;
  changes: Change[];
}

export interface Trial {
  version: number;
  module: string | null;
  runners: string[];
  observe: boolean;
  author: string;
  started: number;
  outcome: Outcome | null;
}
