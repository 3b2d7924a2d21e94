// Gates the runs of OpenAI's Agents SDK.
//
// The SDK has no hook around tools, and does not say which agent is behind `asTool`. So this wraps `Runner.run` for the
// whole process, and `getAllTools` of each agent that a gated run comes to. Outside such a run, both do what they did.
import { AsyncLocalStorage } from "node:async_hooks";
import { Agent, getDefaultModel, Runner, RunState, type Usage } from "@openai/agents";
import { Adapter, type ToolOptions } from "./adapter.js";
import { keepWrapped } from "./openai-agents-methods.js";
import { type AnyAgent, gatedTool, gateResumed, type Run } from "./openai-agents-tools.js";

export interface OpenAIAgentsOptions extends ToolOptions {
  /** The name to price a `Model` object by, where it does not tell its own. */
  model?: string;
}

/** One call of `Runner.run`, and what it has from the runs around it. */
interface Scope extends Run {
  options: OpenAIAgentsOptions;
  runner: Runner;
  /** The agent whose turn it is. */
  agent?: AnyAgent;
}

const scopes = new AsyncLocalStorage<Scope>();
const gatedRunners = new WeakMap<Runner, { adapter: Adapter; options: OpenAIAgentsOptions }>();
const watched = new WeakSet<Runner>();
const metered = new WeakSet<Usage>();

/**
 * Has every tool call of a runner go through the gate, and gives the runner.
 *
 * That includes the agents that it hands off to, and every run that a tool starts. An ask becomes an interruption.
 */
export function gated(runner: Runner = new Runner(), options: OpenAIAgentsOptions = {}): Runner {
  if (!(runner instanceof Runner)) {
    throw new TypeError("callgate gates a Runner, which must come from the same `import` of @openai/agents as its own");
  }
  if (runner.run !== Runner.prototype.run) {
    throw new TypeError("callgate cannot gate a Runner with a `run` of its own: gate a plain one, and call that");
  }
  const adapter = new Adapter("openai-agents", options);
  checkOneGate(adapter, gatedRunners.get(runner)?.adapter);
  gatedRunners.set(runner, { adapter, options });
  return runner;
}

/** A call is judged once, so a second gate would take the first one's place. */
function checkOneGate(adapter: Adapter, first?: Adapter): void {
  if (!first || adapter.hasGateOf(first)) return;
  throw new TypeError("callgate cannot put one run under two gates: give both calls of `gated` the same `gate`");
}

const { run } = Runner.prototype;

Runner.prototype.run = async function (this: Runner, ...given: Parameters<typeof run>) {
  const outer = scopes.getStore();
  const gating = gatedRunners.get(this) ?? outer;
  if (!gating) return run.apply(this, given);
  const [agent, input, settings] = given;
  const { adapter, options } = gating;
  checkOneGate(adapter, outer?.adapter);
  if (!(agent instanceof Agent)) throw new TypeError("callgate cannot gate an Agent of another copy of @openai/agents");
  if ((settings?.toolExecution ?? this.config.toolExecution)?.preApprovalInputGuardrails) {
    throw new TypeError("callgate cannot be used with preApprovalInputGuardrails");
  }
  const state = input instanceof RunState ? input : undefined;
  const conversation = settings?.conversationId ?? state?._conversationId ?? (await settings?.session?.getSessionId());
  const session = adapter.sessionOf(outer?.session ?? conversation ?? this.config.groupId);
  const signals = [settings?.signal, outer?.signal].filter((signal) => signal !== undefined);
  const scope = { adapter, options, session, signal: AbortSignal.any(signals), runner: this };
  gateAgent(state?._currentAgent ?? agent);
  watchHandoffs(this);
  if (state) await gateResumed(scope, state);
  try {
    return await scopes.run(scope, () => run.apply(this, given));
  } finally {
    await adapter.counted();
  }
} as typeof run;

/** The SDK announces an agent before it asks for its tools. */
function watchHandoffs(runner: Runner): void {
  if (watched.has(runner)) return;
  watched.add(runner);
  runner.on("agent_start", (_context, agent) => gateAgent(agent));
}

function gateAgent(agent: AnyAgent): AnyAgent {
  keepWrapped(agent, "getAllTools", (getAllTools) => {
    return async function (this: AnyAgent, context, ...rest) {
      const tools = await getAllTools.call(this, context, ...rest);
      const scope = scopes.getStore();
      if (!scope) return tools;
      scope.agent = this;
      meter(context.usage);
      return tools.map((tool) => gatedTool(scope, this, tool));
    };
  });
  // A sandbox agent's turns are taken by a clone, which is not announced.
  keepWrapped(agent, "clone", (clone) => {
    return function (this: AnyAgent, config) {
      return gateAgent(clone.call(this, config));
    };
  });
  return agent;
}

/** The SDK adds each request to its context's usage, which nested runs share. The scope says whose request it is. */
function meter(usage: Usage): void {
  if (metered.has(usage)) return;
  metered.add(usage);
  const add = usage.add.bind(usage);
  const value = (request: Usage) => {
    add(request);
    const scope = scopes.getStore();
    if (!scope) return;
    const sum = (name: string) => (request.inputTokensDetails ?? []).reduce((sum, it) => sum + (it[name] ?? 0), 0);
    void scope.adapter.addUsage(scope.session, {
      model: modelOf(scope),
      input: request.inputTokens ?? 0,
      output: request.outputTokens ?? 0,
      cacheRead: sum("cached_tokens") + sum("cached_input_tokens"),
      cacheWrite: sum("cache_write_tokens"),
    });
  };
  Object.defineProperty(usage, "add", { value, configurable: true });
}

function modelOf({ agent, runner, options }: Scope): string {
  const model = agent?.model || runner.config.model || getDefaultModel();
  if (typeof model === "string") return model;
  // That of OpenAIResponsesModel. No other class of the SDK has its name where it can be read.
  return "_model" in model && typeof model._model === "string" ? model._model : (options.model ?? "unknown");
}
