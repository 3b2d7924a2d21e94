// Gates the Vercel AI SDK's generateText, streamText and ToolLoopAgent.
import * as ai from "ai";
import { type ToolCallPart, ToolLoopAgent } from "ai";
import { Adapter, blocked, forModel, forPerson, type ToolOptions } from "./adapter.js";
import { answersIn, ownStatus, type Request, type Settings, type Status, useOf } from "./ai-calls.js";

export type { ToolOptions };

/** Any of the SDK's agents. Their type parameters vary in both directions. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
type AnyAgent = ToolLoopAgent<any, any, any, any>;
type Generate = (settings: never) => unknown;

const gatedAgents = new WeakSet<AnyAgent>();

/**
 * Gives `generateText`, `streamText` or an agent whose every tool call goes through the gate.
 *
 * An ask becomes a `tool-approval-request`. Your own `toolApproval` and the tools' `needsApproval` still apply.
 */
export function gated<T extends Generate | AnyAgent>(target: T, options: ToolOptions = {}): T {
  // Earlier versions ignore `toolApproval`, and would run every call.
  if (!("isStepCount" in ai)) throw new Error("callgate needs version 7 of the package `ai`");
  const adapter = new Adapter("ai", options);
  if (typeof target === "function") {
    const generate: Generate = (settings: Settings) =>
      target(gatedSettings(adapter, settings, settings.abortSignal) as never);
    return generate as T;
  }
  if (!(target instanceof ToolLoopAgent))
    throw new TypeError("callgate gates generateText, streamText or a ToolLoopAgent");
  if (!isPlain(target)) {
    throw new TypeError(
      "callgate gates a copy of a ToolLoopAgent, which would lack what a subclass or a property adds: " +
        "gate a plain one, and call that from your own class",
    );
  }
  return gatedAgent(adapter, target) as T;
}

/** Whether an agent's settings are all that there is to it. */
function isPlain(agent: AnyAgent): boolean {
  if (gatedAgents.has(agent)) return true;
  const plain = new ToolLoopAgent(agent.settings);
  const hasAdditions = Reflect.ownKeys(agent).some((key) => !Object.hasOwn(plain, key));
  return Object.getPrototypeOf(agent) === ToolLoopAgent.prototype && !hasAdditions;
}

function gatedAgent(adapter: Adapter, { settings }: AnyAgent): AnyAgent {
  // `prepareCall` has the last word on the tools, and is not told the call's signal.
  const forCall = (signal?: AbortSignal): AnyAgent =>
    new ToolLoopAgent({
      ...settings,
      prepareCall: async (call) => {
        const prepared = (await settings.prepareCall?.(call)) ?? call;
        return Object.assign({}, prepared, gatedSettings(adapter, prepared as Settings, signal));
      },
    });
  const agent = forCall();
  agent.generate = (call) => forCall(call.abortSignal).generate(call);
  agent.stream = (call) => forCall(call.abortSignal).stream(call);
  gatedAgents.add(agent);
  return agent;
}

function gatedSettings(adapter: Adapter, settings: Settings, signal?: AbortSignal): Settings {
  if (settings.experimental_toolCallers) {
    throw new TypeError("callgate cannot gate the calls that experimental_toolCallers make");
  }
  for (const [name, tool] of Object.entries(settings.tools ?? {})) {
    if (tool.type === "provider" && tool.isProviderExecuted) adapter.checkUngated(name);
    // The SDK hands such a tool's calls to the program or its client, whatever `toolApproval` says.
    else if (!tool.execute) adapter.checkUngated(name, "Give it an `execute`");
  }
  const session = adapter.sessionOf();
  const callOf = ({ toolName, input, toolCallId }: Omit<ToolCallPart, "type">) => {
    const use = useOf(toolName, settings.tools?.[toolName], input, adapter.serverOf(toolName));
    return adapter.call(use, session, toolCallId);
  };

  async function toolApproval(request: Request): Promise<Status> {
    const own = await ownStatus(settings, request);
    if (own.type === "denied") return own;
    if (request.toolCall.providerExecuted) {
      adapter.checkUngated(request.toolCall.toolName);
      return own;
    }
    const tool = settings.tools?.[request.toolCall.toolName];
    if (tool && !tool.execute) return own;
    const call = callOf(request.toolCall);
    const approval = answersIn(request.messages).find((it) => it.approved && it.call.toolCallId === call.id);
    if (approval?.isAmbiguous) {
      const outcome = blocked("error", "Another call has its id, so the approval may be for that one. Make it again.");
      return { type: "denied", reason: forModel(outcome) };
    }
    if (approval) {
      const outcome = await adapter[own.type === "user-approval" ? "offerApproved" : "approve"](call, signal);
      // The SDK then runs a call whose approval it has verified, and pauses for any other.
      return outcome.step === "run" ? { type: "user-approval" } : { type: "denied", reason: forModel(outcome) };
    }
    // It is offered once the person has answered, so that an approval from the queue is not spent before then.
    if (own.type === "user-approval" && !adapter.denies(call)) return own;
    const outcome = await adapter.offer(call, signal);
    if (outcome.step === "pause") return { type: "user-approval", reason: forPerson(outcome) };
    return outcome.step === "run" ? own : { type: "denied", reason: forModel(outcome) };
  }

  const { onLanguageModelCallEnd = settings.experimental_onLanguageModelCallEnd } = settings;
  return {
    ...settings,
    toolApproval,
    // `toolApproval` is not told of a refusal.
    prepareStep: async (step) => {
      const answers = step.stepNumber === 0 ? answersIn(step.initialMessages) : [];
      for (const { call } of answers.filter((it) => !it.approved)) await adapter.refuse(callOf(call));
      return settings.prepareStep?.(step);
    },
    onLanguageModelCallEnd: async (event) => {
      const { inputTokens = 0, outputTokens = 0, inputTokenDetails } = event.usage;
      const { cacheReadTokens: cacheRead = 0, cacheWriteTokens: cacheWrite = 0 } = inputTokenDetails;
      const tokens = { model: event.modelId, input: inputTokens, output: outputTokens, cacheRead, cacheWrite };
      await adapter.addUsage(session, tokens);
      await onLanguageModelCallEnd?.(event);
    },
  };
}
