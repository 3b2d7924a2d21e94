import { type Call, partsOf } from "./call.js";
import type { Platform } from "./engine.js";
import type { Root } from "./engine/engine.js";
import type * as wit from "./engine/interfaces/callgate-policy-approval.js";
import { messageOf, PolicyError } from "./errors.js";

const CALL_BYTES = 32 << 20;

/** A preset, or the TOML of a policy. `home` is what `~` means. */
export type PolicyOptions = ({ preset?: string; text?: never } | { text: string; name?: string }) & { home?: string };

export interface Decision extends wit.Ruling {
  /** What rules in observe mode would have decided, where that differs. */
  observed?: wit.Ruling;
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
    const { tool, args, server } = partsOf(call);
    if (args.length > CALL_BYTES) throw new RangeError("the call's arguments are larger than 32 MiB");
    const { agent = "", readOnly = false, activity } = call;
    const [cwd, ...workspace] = [call.cwd ?? "", call.workspace ?? []]
      .flat()
      .map((path) => path && this.#platform.absolute(path));
    // An instance that has trapped is not put back.
    const policy = this.#loaded ?? this.#load();
    this.#loaded = undefined;
    const result = method(policy, { agent, tool, server, args, cwd, workspace, readOnly, activity });
    this.#loaded = policy;
    return result;
  }

  /** Any failure gives a deny that says why. */
  decide(call: Call): Decision {
    try {
      const { ruling, observed } = this.#call(call, (policy, lowered) => policy.decide(lowered));
      return observed ? { ...ruling, observed } : ruling;
    } catch (error) {
      return { verdict: "deny", rule: "error", reason: messageOf(error) };
    }
  }

  /** The actions of a call, each with its own verdict. */
  explain(call: Call): wit.Finding[] {
    return this.#call(call, (policy, lowered) => policy.inspect(lowered));
  }
}
