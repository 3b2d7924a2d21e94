import type { Platform } from "./engine.js";
import type { Root } from "./engine/engine.js";
import type * as wit from "./engine/interfaces/callgate-policy-approval.js";

const CALL_BYTES = 32 << 20;

/** A preset, or the TOML of a policy. `home` is what `~` means. */
export type PolicyOptions = ({ preset?: string; text?: never } | { text: string; name?: string }) & { home?: string };

/** A shell command, or a call of any tool. With no workspace, every path is outside it. */
export type Call = ({ command: string } | { tool: string; args?: object | string; server?: string }) & {
  workspace?: string | string[];
  cwd?: string;
  agent?: string;
  readOnly?: boolean;
  /** The facts for budgets and `when`. Nothing here counts them for you. */
  activity?: wit.Activity;
};

export interface Decision extends wit.Ruling {
  /** What rules in observe mode would have decided, where that differs. */
  observed?: wit.Ruling;
}

export class PolicyError extends Error {
  override readonly name = "PolicyError";
  readonly source: string;
  /** From 1, or 0 when the whole source is meant. */
  readonly line: number;

  constructor({ source, line, message }: wit.Problem) {
    super(`${source}${line ? `:${line}` : ""}: ${message}`);
    this.source = source;
    this.line = line;
  }
}

/** Decides tool calls. It reads no other policy, runs no module and records nothing. */
export class Policy {
  readonly #load: () => wit.Policy;
  readonly #platform: Platform;
  #loaded: wit.Policy | undefined;

  /** @internal Use `Engine.policy`. */
  constructor(start: () => Root, platform: Platform, options: PolicyOptions) {
    const name = options.text === undefined ? (options.preset ?? "balanced") : (options.name ?? "policy");
    const home = options.home ?? platform.home;
    const gate = ["/etc/callgate", `${home}/.config/callgate`, `${home}/.local/state/callgate`, ...platform.gate];
    const source: wit.Source = { layer: "user", name, text: options.text, supplement: false };
    this.#platform = platform;
    this.#load = () => {
      const root = start();
      try {
        return root.approval.Policy.fromSources([source], { home, temp: platform.temp, gate });
      } catch (error) {
        throw root._util.isComponentError(error) ? new PolicyError(error.payload as wit.Problem) : error;
      }
    };
    this.#loaded = this.#load();
  }

  #call<T>(call: Call, method: (policy: wit.Policy, call: wit.Call) => T): T {
    const { tool, args, server } =
      "tool" in call ? call : { tool: "Bash", args: { command: call.command }, server: undefined };
    const json = typeof args === "string" ? args : JSON.stringify(args ?? {});
    if (json.length > CALL_BYTES) throw new RangeError("the call's arguments are larger than 32 MiB");
    const { agent = "", readOnly = false, activity } = call;
    const [cwd, ...workspace] = [call.cwd ?? "", call.workspace ?? []]
      .flat()
      .map((path) => path && this.#platform.absolute(path));
    // An instance that has trapped is not put back.
    const policy = this.#loaded ?? this.#load();
    this.#loaded = undefined;
    const result = method(policy, { agent, tool, server, args: json, cwd, workspace, readOnly, activity });
    this.#loaded = policy;
    return result;
  }

  /** Any failure gives a deny that says why. */
  decide(call: Call): Decision {
    try {
      const { ruling, observed } = this.#call(call, (policy, lowered) => policy.decide(lowered));
      return observed ? { ...ruling, observed } : ruling;
    } catch (error) {
      return { verdict: "deny", rule: "error", reason: error instanceof Error ? error.message : String(error) };
    }
  }

  /** The actions of a call, each with its own verdict. */
  explain(call: Call): wit.Finding[] {
    return this.#call(call, (policy, lowered) => policy.inspect(lowered));
  }
}
