// What the frameworks' adapters share: their options, and what a decision means for a call.
import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import type { Call } from "../call.js";
import { Gate } from "../gate.js";
import type { GateDecision } from "../records.js";
import { Meter, type Tokens } from "./meter.js";

export interface AdapterOptions {
  /** By default, one with the admin's, the user's and the project's policies. */
  gate?: Gate;
  /** By default, the current folder. Relative paths start from it. */
  workspace?: string;
  /** Pauses for a pass too. Otherwise a pass runs. */
  askOnPass?: boolean;
  /** Sends every ask to the queue and waits, in place of the framework's pause. */
  queue?: boolean;
  /** The longest wait for an answer from the queue, in milliseconds. */
  timeout?: number;
}

/** For the frameworks that run the tools in this process. */
export interface ToolOptions extends AdapterOptions {
  /** What budgets and approvals belong to. */
  session?: string;
  /** The MCP server of a tool, by the tool's name. */
  servers?: Record<string, string>;
  /** The tools that may run unjudged, of those that callgate cannot gate. Any other such tool is an error. */
  ungated?: string[];
}

/** A tool and its arguments. */
export interface Use {
  tool: string;
  args: object | string;
  server?: string;
}

/** What to do with a call. */
export interface Outcome {
  step: "run" | "pause" | "block";
  rule: string;
  reason: string;
}

export function blocked(rule: string, reason: string): Outcome {
  return { step: "block", rule, reason };
}

export function forModel({ rule, reason }: Outcome): string {
  return `callgate blocked this call [${rule}]: ${reason}`;
}

export function forPerson({ rule, reason }: Outcome): string {
  return `[${rule}] ${reason}`;
}

/** Arguments that are no object count as one named `input`, as a text does for the engine. */
export function argumentsOf(input: unknown): object {
  return typeof input === "object" && !Array.isArray(input) ? (input ?? {}) : { input };
}

// Servers gate each request anew, and a gate is costly to open.
let defaultGate: Gate | undefined;

/** Takes one framework's calls to a gate. */
export class Adapter {
  readonly #ownSession = randomUUID();
  readonly #agent: string;
  readonly #options: ToolOptions;
  readonly #gate: Gate;
  readonly #workspace: string;
  readonly #meter: Meter;

  constructor(agent: string, options: ToolOptions, folder = process.cwd()) {
    if (options instanceof Gate) throw new TypeError("callgate takes the gate as an option: write `{ gate }`");
    if (options.gate !== undefined && !(options.gate instanceof Gate)) throw new TypeError("`gate` must be a Gate");
    if (options.queue && options.askOnPass) {
      throw new TypeError('the queue takes no pass: in place of askOnPass, set default = "ask" in the policy');
    }
    this.#agent = agent;
    this.#options = options;
    this.#gate = options.gate ?? (defaultGate ??= new Gate());
    this.#workspace = resolve(options.workspace ?? folder);
    this.#meter = new Meter(this.#gate);
  }

  hasGateOf(other: Adapter): boolean {
    return this.#gate === other.#gate;
  }

  /** `session` is the framework's own id of the conversation. */
  sessionOf(session?: string): string {
    return this.#options.session ?? session ?? this.#ownSession;
  }

  /** The server that the user has named for a tool. */
  serverOf(tool: string): string | undefined {
    const servers = this.#options.servers ?? {};
    return Object.hasOwn(servers, tool) ? servers[tool] : undefined;
  }

  call(use: Use, session: string, id?: string): Call {
    return { ...use, workspace: this.#workspace, agent: this.#agent, session, id };
  }

  /** For a tool whose calls no adapter can stop. `remedy` is what the user can do about it. */
  checkUngated(tool: string, remedy = "Remove it"): void {
    if (this.#options.ungated?.includes(tool)) return;
    const name = JSON.stringify(tool);
    throw new Error(
      `callgate cannot gate the tool ${name}. ${remedy}, or let it run unjudged with ungated: [${name}].`,
    );
  }

  /** Decides, counts and records a new call. It waits if the ask goes to the queue. */
  async offer(call: Call, signal?: AbortSignal): Promise<Outcome> {
    const failure = (await this.#meter.count()).get(call.session ?? this.#ownSession);
    if (failure) return blocked("error", `The model's usage could not be counted. ${failure}`);
    const waiting = { timeout: this.#options.timeout, signal };
    const decision = await (this.#options.queue ? this.#gate.wait(call, waiting) : this.#gate.offer(call, waiting));
    const runs = decision.verdict === "allow" || (decision.verdict === "pass" && !this.#options.askOnPass);
    return outcomeOf(decision, runs ? "run" : "pause");
  }

  /** For a call that a person has approved, and that was not offered before. It never gives a pause. */
  async offerApproved(call: Call, signal?: AbortSignal): Promise<Outcome> {
    const outcome = await this.offer(call, signal);
    return outcome.step === "pause" ? this.approve(call, signal) : outcome;
  }

  /** Decides a paused call again, so an approval never beats a deny. It never gives a pause. */
  async approve(call: Call, signal?: AbortSignal): Promise<Outcome> {
    // With `queue`, no pause was callgate's, so no answer at one is for callgate.
    if (this.#options.queue) return this.offer(call, signal);
    const decision = await this.#gate.settle(call, { approved: true, timeout: this.#options.timeout, signal });
    return outcomeOf(decision, "run");
  }

  /** Records that a person has refused a paused call. */
  async refuse(call: Call): Promise<void> {
    await this.#gate.settle(call, { approved: false, timeout: 0 });
  }

  /** Whether the policy denies a call. Nothing is counted or recorded. */
  denies(call: Call): boolean {
    return this.#gate.check(call).verdict === "deny";
  }

  /** For a call that was let through before a pause. It is stopped if the policy has come to deny it. */
  async confirm(call: Call, signal?: AbortSignal): Promise<Outcome> {
    const decision = this.#gate.check(call);
    return decision.verdict === "deny" ? this.approve(call, signal) : outcomeOf(decision, "run");
  }

  /** It never rejects, since the frameworks ignore that. What cannot be counted blocks its session until it is. */
  async addUsage(session: string, tokens: Tokens): Promise<void> {
    this.#meter.add(session, tokens);
    await this.counted();
  }

  countTranscript(session: string, transcript: string): Promise<void> {
    return this.#gate.countTranscript(session, transcript);
  }

  /** Waits until all usage so far has been counted, or has failed to be. */
  async counted(): Promise<void> {
    await this.#meter.count();
  }
}

/** A deny, and an ask that still waits in the queue, are beyond any answer at a pause. */
function outcomeOf({ verdict, rule, reason, request }: GateDecision, otherwise: "run" | "pause"): Outcome {
  if (verdict === "deny") return blocked(rule, reason);
  if (verdict !== "ask" || !request) return { step: otherwise, rule, reason };
  const advice =
    `It waits for a person to answer the request ${request}. Do not work around this. End your turn and tell the user. ` +
    "Once it is approved, make exactly the same call again.";
  return blocked(rule, `${reason} ${advice}`);
}
