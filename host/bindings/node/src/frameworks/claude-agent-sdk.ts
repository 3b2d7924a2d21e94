// Gates an agent of the Claude Agent SDK.
import { isDeepStrictEqual } from "node:util";
import type {
  CanUseTool,
  HookCallback,
  HookCallbackMatcher,
  Options,
  PermissionRequestHookInput,
  PreToolUseHookInput,
  PreToolUseHookSpecificOutput,
} from "@anthropic-ai/claude-agent-sdk";
import type { Call } from "../call.js";
import { Adapter, type AdapterOptions, argumentsOf, blocked, forModel, forPerson, type Outcome } from "./adapter.js";
import { checkFlags, withoutBareMode } from "./claude-switches.js";
import { lastAnswerWritten } from "./claude-transcript.js";

export type { AdapterOptions };

/** The SDK gives up on a hook after this long. Its timers reach a little under 25 days. */
const HOOK_SECONDS = 24 * 86_400;
/** The calls that are kept for `canUseTool`. No event says that one will never be asked about. */
const KEPT_CALLS = 1000;

/**
 * Gives a copy of a query's options under which every tool call, of sub-agents too, goes through the gate.
 *
 * An ask goes to `canUseTool`, and is blocked if there is none. What callgate lets through still needs the SDK's own
 * permission. `workspace` defaults to `cwd`.
 */
export function gated(options: Options = {}, gating: AdapterOptions = {}): Options {
  checkFlags(options);
  const adapter = new Adapter("claude", gating, options.cwd);
  const hooks = new Hooks(adapter, options.canUseTool !== undefined);
  const { PreToolUse = [], PermissionRequest = [], Stop = [] } = options.hooks ?? {};
  const ours: HookCallbackMatcher = { hooks: [hooks.offer], timeout: HOOK_SECONDS, onFailure: "block" };
  return {
    ...withoutBareMode(options),
    hooks: {
      ...options.hooks,
      PreToolUse: [...wrapped(PreToolUse, (hook) => hooks.judgingRewrites(hook)), ours],
      PermissionRequest: wrapped(PermissionRequest, (hook) => hooks.judgingApprovals(hook)),
      Stop: options.persistSession === false ? Stop : [...Stop, { hooks: [hooks.countLastAnswer] }],
    },
    canUseTool: options.canUseTool && hooks.judgingAnswers(options.canUseTool),
  };
}

function wrapped(matchers: HookCallbackMatcher[], wrap: (hook: HookCallback) => HookCallback): HookCallbackMatcher[] {
  return matchers.map((matcher) => ({ ...matcher, hooks: matcher.hooks.map(wrap) }));
}

function denial(outcome: Outcome): { behavior: "deny"; message: string } {
  return { behavior: "deny", message: forModel(outcome) };
}

type ToolEvent = PreToolUseHookInput | PermissionRequestHookInput;

class Hooks {
  readonly #adapter: Adapter;
  readonly #canAsk: boolean;
  /** By the call's id. `canUseTool` is not told the session or the folder. */
  readonly #offered = new Map<string, { event: ToolEvent; outcome: Outcome }>();

  constructor(adapter: Adapter, canAsk: boolean) {
    this.#adapter = adapter;
    this.#canAsk = canAsk;
  }

  readonly offer: HookCallback = async (event, _id, { signal }) => {
    if (event.hook_event_name !== "PreToolUse") return {};
    const outcome = await this.#adapter.offer(this.#call(event, event.tool_input), signal);
    this.#offered.set(event.tool_use_id, { event, outcome });
    const [oldest] = this.#offered.keys();
    if (this.#offered.size > KEPT_CALLS) this.#offered.delete(oldest);
    return { hookSpecificOutput: this.#objection(outcome) };
  };

  /** No call follows it, so the day's budget would miss it. */
  readonly countLastAnswer: HookCallback = async (event) => {
    await lastAnswerWritten(event.transcript_path);
    await this.#adapter.countTranscript(event.session_id, event.transcript_path);
    return {};
  };

  /** Has the user's callback answer, and judges what it approves. */
  judgingAnswers(askPerson: CanUseTool): CanUseTool {
    return async (tool, input, details) => {
      const offered = this.#offered.get(details.toolUseID);
      if (!offered) return denial(blocked("error", "Its hook did not see this call."));
      const { event, outcome } = offered;
      const answer = await askPerson(tool, input, details);
      // The answer would reach the agent by another way, unjudged.
      if (!answer) return denial(blocked("error", "canUseTool gave no answer."));
      if (answer.behavior !== "allow") {
        if (outcome.step === "pause") await this.#adapter.refuse(this.#call(event, event.tool_input));
        return answer;
      }
      const approved = answer.updatedInput ?? input;
      const call = this.#call(event, approved);
      // An answer to the SDK's own question about an unchanged call makes no second entry.
      const isSettled = outcome.step === "run" && isDeepStrictEqual(approved, input);
      const settled = await this.#adapter[isSettled ? "confirm" : "approve"](call, details.signal);
      return settled.step === "run" ? answer : denial(settled);
    };
  }

  /** Hooks run side by side on the model's arguments, so those that one of them puts in are another call. */
  judgingRewrites(hook: HookCallback): HookCallback {
    return async (event, id, details) => {
      const output = await hook(event, id, details);
      const reply = output && "hookSpecificOutput" in output ? output.hookSpecificOutput : undefined;
      if (event.hook_event_name !== "PreToolUse" || reply?.hookEventName !== "PreToolUse") return output;
      if (!reply.updatedInput || reply.permissionDecision === "deny") return output;
      const outcome = await this.#adapter.offer(this.#call(event, reply.updatedInput), details.signal);
      return { ...output, hookSpecificOutput: { ...reply, ...this.#objection(outcome) } };
    };
  }

  /** Such a hook answers in place of `canUseTool`. */
  judgingApprovals(hook: HookCallback): HookCallback {
    return async (event, id, details) => {
      const output = await hook(event, id, details);
      const reply = output && "hookSpecificOutput" in output ? output.hookSpecificOutput : undefined;
      if (event.hook_event_name !== "PermissionRequest" || reply?.hookEventName !== "PermissionRequest") return output;
      if (reply.decision.behavior !== "allow") return output;
      const call = this.#call(event, reply.decision.updatedInput ?? event.tool_input);
      const outcome = await this.#adapter.approve(call, details.signal);
      if (outcome.step === "run") return output;
      return { ...output, hookSpecificOutput: { ...reply, decision: denial(outcome) } };
    };
  }

  #call(event: ToolEvent, input: unknown): Call {
    const use = { tool: event.tool_name, args: argumentsOf(input), server: event.mcp_server?.name };
    const id = "tool_use_id" in event ? event.tool_use_id : undefined;
    return { ...this.#adapter.call(use, event.session_id, id), cwd: event.cwd, transcript: event.transcript_path };
  }

  #objection(outcome: Outcome): PreToolUseHookSpecificOutput {
    const hookEventName = "PreToolUse";
    if (outcome.step === "run") return { hookEventName };
    if (outcome.step === "block") {
      return { hookEventName, permissionDecision: "deny", permissionDecisionReason: forModel(outcome) };
    }
    if (this.#canAsk) return { hookEventName, permissionDecision: "ask", permissionDecisionReason: forPerson(outcome) };
    const advice =
      "It needs a person's approval, and this program has no way to ask. Do not retry it or work around it.";
    return this.#objection(blocked(outcome.rule, `${outcome.reason} ${advice}`));
  }
}
