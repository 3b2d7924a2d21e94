// Counts a model's usage towards budgets, and keeps what the gate cannot take yet.
import type { Gate } from "../gate.js";

/** One model request, as the frameworks count it: `input` includes what was read from the cache and written to it. */
export interface Tokens {
  model: string;
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
}

export class Meter {
  readonly #gate: Gate;
  /** By session, so that one whose account fails holds up no other. */
  readonly #uncounted = new Map<string, Tokens[]>();
  #counting: Promise<unknown> = Promise.resolve();

  constructor(gate: Gate) {
    this.#gate = gate;
  }

  add(session: string, tokens: Tokens): void {
    const requests = this.#uncounted.get(session) ?? [];
    requests.push(countable(tokens));
    this.#uncounted.set(session, requests);
  }

  /** Counts all usage so far. It gives the error of each session that has some left, and never rejects. */
  count(): Promise<Map<string, unknown>> {
    const counting = this.#counting.then(() => this.#countAll());
    this.#counting = counting;
    return counting;
  }

  async #countAll(): Promise<Map<string, unknown>> {
    const failures = new Map<string, unknown>();
    for (const [session, requests] of this.#uncounted) {
      try {
        while (requests.length > 0) {
          await this.#gate.addUsage(session, requests[0]);
          requests.shift();
        }
        this.#uncounted.delete(session);
      } catch (error) {
        failures.set(session, error);
      }
    }
    return failures;
  }
}

/** The record in a form that the gate always takes, with no cached tokens in `input`. Providers may report anything. */
function countable(tokens: Tokens): Tokens {
  // UTF-8 has no half of a surrogate pair.
  const model = Buffer.from(String(tokens.model || "unknown")).toString();
  const cacheRead = wholeCount(tokens.cacheRead);
  const cacheWrite = wholeCount(tokens.cacheWrite);
  const input = Math.max(wholeCount(tokens.input) - cacheRead - cacheWrite, 0);
  return { model, input, output: wholeCount(tokens.output), cacheRead, cacheWrite };
}

function wholeCount(reported: number): number {
  const count = Math.ceil(Number(reported));
  if (Number.isSafeInteger(count) && count >= 0) return count;
  process.emitWarning(`A model has reported ${Number(reported)} tokens, which budgets count as 0.`, "CallgateWarning");
  return 0;
}
