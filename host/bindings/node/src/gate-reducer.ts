import type * as wit from "./engine/interfaces/callgate-policy-progress.js";
import { invoke, lift, type NativeGate, type NativeReducer } from "./native.js";
import type { Reducer, ReducerOptions } from "./reducer.js";

/** Gives a field the type that the contract has for it, where every number but a cost has 64 bits. */
function asInContract(name: string, value: unknown): unknown {
  if (typeof value === "number" && name !== "cost_usd") return BigInt(value);
  return name === "status" ? String(value).replace("_", "-") : value;
}

export function liftProgress<T>(json: string): T {
  return lift(json, asInContract);
}

/** A `Reducer` that has its gate's prices and engine, and the sandbox's limits. */
export class GateReducer implements Pick<Reducer, keyof Reducer> {
  readonly #native: NativeReducer;

  /** @internal Use `Gate.reducer`. */
  constructor(gate: NativeGate, { utcOffset, snapshot, ...others }: ReducerOptions) {
    this.#native = invoke(() => gate.reducer(JSON.stringify({ utc_offset: utcOffset, ...others }), snapshot));
  }

  #run<T>(operation: unknown): T {
    return liftProgress(invoke(() => this.#native.run(JSON.stringify(operation))));
  }

  /** Says which file or stream the next bytes belong to. */
  select(source: string): void {
    this.#run({ select: source });
  }

  /** Takes the next bytes, cut anywhere. */
  feed(data: Uint8Array | string, now = new Date()): void {
    invoke(() => this.#native.feed(typeof data === "string" ? Buffer.from(data) : data, now.getTime()));
  }

  /** Takes a last line that lacks only its line feed, and says how the reading stands. */
  flush(now = new Date()): wit.Reading {
    return this.#run({ flush: { now: now.getTime() } });
  }

  /** Joins JSON lines of callgate's ledger, or of the runner's denials, to the calls that were kept. */
  join(denials: string, now = new Date()): void {
    this.#run({ join: { denials, now: now.getTime() } });
  }

  /** Clears every session's `dirty`. */
  markPersisted(): void {
    this.#run("mark_persisted");
  }

  /** Counts and times are `bigint`s. */
  summary(): wit.Summary {
    return this.#run("summary");
  }

  snapshot(): Uint8Array {
    return invoke(() => this.#native.snapshot());
  }
}
