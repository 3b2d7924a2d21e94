import type { Call } from "./call.js";
import type { Finding } from "./engine/interfaces/callgate-policy-approval.js";
import type { Usage } from "./engine/interfaces/callgate-policy-progress.js";
import { GateReducer, liftProgress } from "./gate-reducer.js";
import { invoke, invokeAsync, lift, lower, type NativeGate, openGate } from "./native.js";
import type {
  Answer,
  Entry,
  GateDecision,
  GateOptions,
  Module,
  Request,
  Swap,
  Tokens,
  WaitOptions,
} from "./records.js";
import type { ReducerOptions } from "./reducer.js";
import { decideAsync, failed, wait } from "./waiting.js";

function withDates(name: string, value: unknown): unknown {
  return name.endsWith("_at") ? new Date(String(value)) : value;
}

/**
 * Decides tool calls as the `callgate` command does, and shares its policies, ledger, approvals and modules.
 *
 * A method that gives a decision turns any failure into a deny that says why. The others throw a `CallgateError`.
 * Those that give a promise work on another thread.
 */
export class Gate {
  readonly #native: NativeGate;

  constructor({ policy = [], policyText, userFolder, ...others }: GateOptions = {}) {
    this.#native = openGate({ policy: [policy].flat(), policy_text: policyText, user_folder: userFolder, ...others });
  }

  #decide(door: "check" | "decide", call: Call): GateDecision {
    try {
      return invoke(() => JSON.parse(this.#native.decide(`"${door}"`, lower(call))));
    } catch (error) {
      return failed(error);
    }
  }

  async #decideAsync(door: "decide" | "submit", call: Call): Promise<GateDecision> {
    try {
      return await decideAsync(this.#native, door, lower(call));
    } catch (error) {
      return failed(error);
    }
  }

  #json(operation: unknown): Promise<string> {
    return invokeAsync(() => this.#native.runAsync(JSON.stringify(operation)));
  }

  /** Decides a call as in a session that has just begun, and records nothing. */
  check(call: Call): GateDecision {
    return this.#decide("check", call);
  }

  /** The actions of a call, each with its own verdict. */
  explain(call: Call): Finding[] {
    return invoke(() => JSON.parse(this.#native.explain(lower(call))));
  }

  /** Decides a call, counts it for budgets and records it. An ask is left to you. */
  decide(call: Call): GateDecision {
    return this.#decide("decide", call);
  }

  /** `decide` on another thread, for an event loop that must not wait for the ledger's lock. */
  decideAsync(call: Call): Promise<GateDecision> {
    return this.#decideAsync("decide", call);
  }

  /**
   * Like `decide`, and takes an ask to the queue. It does not wait for a person.
   *
   * The ask then names its `request`. Once that is answered, the same call in the same session gets the answer.
   */
  submit(call: Call): Promise<GateDecision> {
    return this.#decideAsync("submit", call);
  }

  /** Like `submit`, and waits for the answer. A request that expires gives a deny. */
  wait(call: Call, options: WaitOptions = {}): Promise<GateDecision> {
    return wait(this.#native, call, "queue", options);
  }

  /**
   * Like `wait`, for a caller that can ask a person itself.
   *
   * Where the policy lets it, it gives the ask at once, with no `request`. Pass the person's answer to `settle`.
   */
  offer(call: Call, options: WaitOptions = {}): Promise<GateDecision> {
    return wait(this.#native, call, "offer", options);
  }

  /** Records what the person `by` said to an offered call. It is decided again, so no approval beats a deny. */
  settle(call: Call, options: { approved: boolean; by?: string } & WaitOptions): Promise<GateDecision> {
    return wait(this.#native, call, { answered: { approved: options.approved, by: options.by } }, options);
  }

  /** The requests that wait for a person, oldest first. */
  async requests(): Promise<Request[]> {
    return lift(await this.#json("requests"), withDates);
  }

  /** Gives a person's answer to a request. A machine with a team server can never answer. */
  async answer(id: string, answer: Answer, { by, note }: { by: string; note?: string }): Promise<Request> {
    return lift(await this.#json({ answer: { id, answer, by, note } }), withDates);
  }

  /** The entries that follow the one whose `seq` is `after`. */
  async ledger({ after = 0, limit = 1000 }: { after?: number; limit?: number } = {}): Promise<Entry[]> {
    return JSON.parse(await this.#json({ ledger: { after, limit } }));
  }

  /** Counts one model request towards budgets, and gives what it came to. It is for a session with no transcript. */
  async addUsage(session: string, tokens: Tokens): Promise<Usage> {
    const { input = 0, output = 0, cacheRead = 0, cacheWrite = 0, ...others } = tokens;
    const counts = { input, output, cache_read: cacheRead, cache_write: cacheWrite };
    return liftProgress(await this.#json({ add_usage: { ...others, session, ...counts } }));
  }

  /** Counts what a transcript has gained towards budgets, as each call does. It is for the end of a run. */
  async countTranscript(session: string, transcript: string): Promise<void> {
    await this.#json({ count_transcript: { session, transcript } });
  }

  /** The modules that are in force. */
  async modules(): Promise<Module[]> {
    return lift(await this.#json("modules"));
  }

  /**
   * Checks, compiles and tries a module, and puts it in force for every gate with this state folder.
   *
   * `signature` is the text of the file that `callgate module sign` wrote.
   */
  async addModule(name: string, wasm: Uint8Array, signature?: string): Promise<Swap> {
    const json = await invokeAsync(() => this.#native.addModule(name, wasm, signature));
    // The trial holds calls' own arguments, whose names must stay as they are.
    const { trial, ...module } = JSON.parse(json);
    return { ...lift<Module>(JSON.stringify(module)), trial };
  }

  /** Puts the version before back in force, and gives it. */
  async rollbackModule(name: string): Promise<Module> {
    return lift(await this.#json({ rollback_module: name }));
  }

  /** Stops using a module, and gives what was in force. */
  async removeModule(name: string): Promise<Module> {
    return lift(await this.#json({ remove_module: name }));
  }

  /** A reducer with this gate's prices, on the engine that is in force. */
  reducer(options: ReducerOptions = {}): GateReducer {
    return new GateReducer(this.#native, options);
  }
}
