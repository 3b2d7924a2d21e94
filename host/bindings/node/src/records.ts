// What a gate takes and gives.
import type { Ruling } from "./engine/interfaces/callgate-policy-approval.js";

/** What a tool does. Each value names the argument, or the arguments, that it does this to. */
export type Tool = Partial<Record<"run" | "read" | "write" | "delete" | "fetch", string | string[]>>;

export interface GateOptions {
  /** Presets, or files if a name has a `/` or a `.`. They replace the user's and the project's policies. */
  policy?: string | string[];
  /** The same, as TOML. */
  policyText?: string;
  /** What your own tools do, by their names: `{ save: { write: "path" } }`. */
  tools?: Record<string, Tool>;
  /** The folder for the user's policy and all state, as `CALLGATE_HOME` is. */
  home?: string;
  /** Stands in for `HOME`. */
  userFolder?: string;
  /** What `~` means in calls and rules. It moves no policy or state. */
  tilde?: string;
  /** A price table's file, in place of the `prices.json` beside the policy. */
  prices?: string;
}

export type Cause =
  | "rule"
  | "default"
  | "unknown"
  | "budget"
  | "observe"
  | "no_action"
  | "module"
  | "approved"
  | "skipped"
  | "denied"
  | "unattended"
  | "failure";

export interface GateDecision extends Ruling {
  /** Branch on this, since the words of a reason can change. */
  cause: Cause;
  /** What rules in observe mode would have decided, where that differs. */
  observed?: GateDecision;
  /** The request that holds the call, or has decided it. */
  request?: string;
  /** Why the decision is missing from the ledger, if it is. */
  unrecorded?: string;
}

export interface WaitOptions {
  /** In milliseconds. After it the ask is given, and its request stays in the queue. */
  timeout?: number;
  /** Ends the wait, which then rejects with the signal's reason. The request stays in the queue. */
  signal?: AbortSignal;
}

export type Answer = "approve" | "approve-session" | "approve-lease" | "skip" | "deny";

/** A call that waits for a person. */
export interface Request {
  id: string;
  status: "pending" | "approved" | "skipped" | "denied" | "revoked";
  createdAt: Date;
  expiresAt: Date;
  agent: string;
  session?: string;
  tool: string;
  server?: string;
  cwd: string;
  /** The whole call, with no secret masked. */
  preview: string;
  rule: string;
  reason: string;
  decidedBy?: string;
  note?: string;
}

/** As `callgate ledger show --json` gives it. */
export interface Entry {
  seq: number;
  kind: string;
  [field: string]: unknown;
}

/** The tokens of one model request. The counts are disjoint, and `output` includes reasoning. */
export interface Tokens {
  model: string;
  input?: number;
  output?: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export interface Module {
  name: string;
  kind: "rule" | "engine";
  /** The SHA-256 of its file. */
  digest: string;
  signedBy?: string;
  /** The version that its signature names. */
  version?: number;
  /** The digests that it can be rolled back to, the latest first. */
  earlier: string[];
}

export interface Swap extends Module {
  /** As in `callgate module add --json`, with each verdict that changes. */
  trial: Record<string, unknown>;
}
