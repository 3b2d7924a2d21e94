// Waits for a person's answer. Only a look at the queue takes a thread, so any number of calls can wait at once.
import { setTimeout as sleep } from "node:timers/promises";
import type { Call } from "./call.js";
import { messageOf } from "./errors.js";
import { invokeAsync, lower, type NativeGate } from "./native.js";
import type { GateDecision, WaitOptions } from "./records.js";

const FIRST_PAUSE = 20;
const LONGEST_PAUSE = 500;

/** What the caller does about an ask. */
export type Prompt = "queue" | "offer" | { answered: { approved: boolean; by?: string } };

/** The deny for a call that could not be judged. */
export function failed(error: unknown): GateDecision {
  return { verdict: "deny", rule: "error", reason: messageOf(error), cause: "failure" };
}

/** `call` is as `lower` gives it. */
export function decideAsync(gate: NativeGate, door: unknown, call: string): Promise<GateDecision> {
  return invokeAsync(async () => JSON.parse(await gate.decideAsync(JSON.stringify(door), call)));
}

function isPending(gate: NativeGate, request: string): Promise<boolean> {
  return invokeAsync(async () => JSON.parse(await gate.runAsync(JSON.stringify({ is_pending: request }))));
}

export async function wait(gate: NativeGate, call: Call, prompt: Prompt, options: WaitOptions): Promise<GateDecision> {
  const { timeout = Infinity, signal } = options;
  const deadline = performance.now() + timeout;
  try {
    signal?.throwIfAborted();
    const lowered = lower(call);
    let decision = await decideAsync(gate, { admit: { prompt } }, lowered);
    let pause = FIRST_PAUSE;
    while (decision.verdict === "ask" && decision.request && performance.now() < deadline) {
      await sleep(Math.max(1, Math.min(pause, deadline - performance.now())), undefined, { signal });
      pause = Math.min(2 * pause, LONGEST_PAUSE);
      if (await isPending(gate, decision.request)) continue;
      // A call that was cancelled meanwhile must not spend the approval.
      signal?.throwIfAborted();
      decision = await decideAsync(gate, { resume: { prompt, request: decision.request } }, lowered);
    }
    return decision;
  } catch (error) {
    signal?.throwIfAborted();
    return failed(error);
  }
}
