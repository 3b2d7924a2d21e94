// Gated copies of the tools of OpenAI's Agents SDK.
import {
  type Agent,
  type ApplyPatchOperation,
  type ApplyPatchResult,
  type ApplyPatchTool,
  type FunctionTool,
  getAllMcpTools,
  type RunContext,
  type RunState,
  type ShellTool,
  type Tool,
  ToolGuardrailFunctionOutputFactory as Guardrail,
} from "@openai/agents";
import { type Adapter, argumentsOf, blocked, forModel, type Outcome, type Use } from "./adapter.js";
import { patchUse, shellUse } from "./openai-tools.js";

/* eslint-disable @typescript-eslint/no-explicit-any -- the SDK's own way to say "of any context and output" */
export type AnyAgent = Agent<any, any>;
type AnyFunction = FunctionTool<any, any, any>;
/* eslint-enable @typescript-eslint/no-explicit-any */

export interface Run {
  adapter: Adapter;
  session: string;
  signal: AbortSignal;
}

/** Where a call stood when its run was resumed. One that is running is a sub-agent, which has paused. */
type Standing = "new" | "paused" | "running";

/** The SDK asks whether a call needs approval unless it has one, and then runs it. These are the two halves. */
class Passage {
  readonly #run: Run;
  readonly #standing: Standing;
  /** What the first half has found, for a call of this run. It is null if the call was not offered. */
  readonly #offers = new Map<unknown, Outcome | null>();

  constructor(run: Run, standing: Standing) {
    this.#run = run;
    this.#standing = standing;
  }

  /** `key` is the same in both halves, and `asksItself` is the tool's own answer. */
  async needsApproval(key: unknown, use: Use, id: string | undefined, asksItself: boolean): Promise<boolean> {
    if (this.#standing !== "new") return this.#standing === "paused";
    const { adapter, session, signal } = this.#run;
    const call = adapter.call(use, session, id);
    // It is offered once the person has answered, so that an approval from the queue is not spent before then.
    const outcome = asksItself && !adapter.denies(call) ? null : await adapter.offer(call, signal);
    this.#offers.set(key, outcome);
    return outcome === null || outcome.step === "pause";
  }

  /** Gives what the model is told, if the call may not run. */
  async objection(key: unknown, use: Use, id: string | undefined, asksItself: () => Promise<boolean>) {
    const { adapter, session, signal } = this.#run;
    const call = adapter.call(use, session, id);
    let outcome = this.#offers.get(key);
    this.#offers.delete(key);
    if (this.#standing === "running") {
      outcome = await adapter.confirm(call, signal);
    } else if (!outcome || outcome.step === "pause") {
      const wasOffered = this.#standing === "paused" ? !(await asksItself()) : Boolean(outcome);
      outcome = await adapter[wasOffered ? "approve" : "offerApproved"](call, signal);
    }
    return outcome.step === "run" ? undefined : forModel(outcome);
  }
}

/** The tool behind each gated copy. */
const originals = new WeakMap<Tool, Tool>();

function originalOf<T extends Tool>(tool: T): T {
  return (originals.get(tool) ?? tool) as T;
}

/** The SDK keeps some of a tool's traits in properties that a spread would leave out. */
function copyOf<T extends Tool>(tool: T, changes: Partial<T>): T {
  const properties = { ...Object.getOwnPropertyDescriptors(tool), ...Object.getOwnPropertyDescriptors(changes) };
  const copy = Object.create(Object.getPrototypeOf(tool), properties);
  originals.set(copy, tool);
  return copy;
}

export function gatedTool(run: Run, agent: AnyAgent, tool: Tool): Tool {
  const passage = new Passage(run, "new");
  if (tool.type === "function") return gatedFunction(passage, run.adapter, agent, originalOf(tool));
  if (tool.type === "shell" && tool.shell) return gatedShell(passage, originalOf(tool));
  if (tool.type === "apply_patch") return gatedPatch(passage, originalOf(tool));
  run.adapter.checkUngated(tool.name);
  return tool;
}

/** A state holds the tools of its last turn: the agent's own if it was loaded, and else those of the run before. */
export async function gateResumed(run: Run, state: RunState<unknown, AnyAgent>): Promise<void> {
  if (!("_lastProcessedResponse" in state)) throw new Error("callgate cannot resume a run of this @openai/agents");
  const { _lastProcessedResponse: turn, _currentAgent: agent, _context: context } = state;
  const { adapter, session } = run;
  const interruptions = state.getInterruptions().filter((item) => item.agent === agent);

  async function passageOf(tool: Tool, id: string, use: () => Use | Promise<Use>): Promise<Passage> {
    const item = interruptions.find(({ rawItem }) => "callId" in rawItem && rawItem.callId === id);
    if (!item) return new Passage(run, state.hasPendingAgentToolRun(tool.name, id) ? "running" : "new");
    // The SDK tells no tool of a refusal.
    const toolName = item.toJSON().functionToolStateKey ?? tool.name;
    if (context.isToolApproved({ toolName, callId: id }) === false) {
      await adapter.refuse(adapter.call(await use(), session, id));
    }
    return new Passage(run, "paused");
  }

  for (const entry of turn?.functions ?? []) {
    const tool = originalOf(entry.tool);
    const { callId, arguments: args } = entry.toolCall;
    const passage = await passageOf(tool, callId, () => functionUse(adapter, agent, context, tool, args));
    entry.tool = gatedFunction(passage, adapter, agent, tool);
  }
  for (const entry of turn?.shellActions ?? []) {
    const { callId, action } = entry.toolCall;
    const passage = await passageOf(entry.shell, callId, () => shellUse(action));
    entry.shell = gatedShell(passage, originalOf(entry.shell), { context, callId });
  }
  for (const entry of turn?.applyPatchActions ?? []) {
    const { callId, operation } = entry.toolCall;
    const passage = await passageOf(entry.applyPatch, callId, () => patchUse(operation));
    entry.applyPatch = gatedPatch(passage, originalOf(entry.applyPatch), { context, callId });
  }
  for (const { computer } of turn?.computerActions ?? []) adapter.checkUngated(computer.name);
  for (const { mcpTool } of turn?.mcpApprovalRequests ?? []) adapter.checkUngated(mcpTool.name);
}

function gatedFunction(passage: Passage, adapter: Adapter, agent: AnyAgent, tool: AnyFunction): AnyFunction {
  /** The arguments as the tool will get them, with its defaults. A guardrail sees only the model's text. */
  const parsed = new Map<string | undefined, Use>();
  return copyOf(tool, {
    async needsApproval(context, input, id) {
      const use = await functionUse(adapter, agent, context, tool, argumentsOf(input));
      parsed.set(id, use);
      return passage.needsApproval(id, use, id, await tool.needsApproval(context, input, id));
    },
    // It comes last, so that a call which another guardrail stops spends no approval.
    inputGuardrails: [
      ...(tool.inputGuardrails ?? []),
      {
        type: "tool_input",
        name: "callgate",
        async run({ context, toolCall: { callId, arguments: args } }) {
          const use = parsed.get(callId) ?? (await functionUse(adapter, agent, context, tool, args));
          const asksItself = async () => tool.needsApproval(context, JSON.parse(args), callId);
          const message = await passage.objection(callId, use, callId, () => asksItself().catch(() => true));
          return message === undefined ? Guardrail.allow() : Guardrail.rejectContent(message);
        },
      },
    ],
  });
}

/** The call for which a resumed run has a copy of a tool. A shell and an editor are not told its id. */
interface Resumed {
  context: RunContext;
  callId: string;
}

function gatedShell(passage: Passage, tool: ShellTool, resumed?: Resumed): ShellTool {
  const { shell } = tool;
  if (!shell) return tool;
  return copyOf(tool, {
    needsApproval: async (context, action, id) =>
      passage.needsApproval(action, shellUse(action), id, await tool.needsApproval(context, action, id)),
    shell: {
      async run(action) {
        const asksItself = async () => !resumed || tool.needsApproval(resumed.context, action, resumed.callId);
        const stderr = await passage.objection(action, shellUse(action), resumed?.callId, asksItself);
        if (stderr === undefined) return shell.run(action);
        return { output: [{ stdout: "", stderr, outcome: { type: "exit", exitCode: 1 } }] };
      },
    },
  });
}

function gatedPatch(passage: Passage, tool: ApplyPatchTool, resumed?: Resumed): ApplyPatchTool {
  async function refusal(operation: ApplyPatchOperation): Promise<ApplyPatchResult | undefined> {
    const asksItself = async () => !resumed || tool.needsApproval(resumed.context, operation, resumed.callId);
    const output = await passage.objection(operation, patchUse(operation), resumed?.callId, asksItself);
    return output === undefined ? undefined : { status: "failed", output };
  }
  return copyOf(tool, {
    needsApproval: async (context, operation, id) =>
      passage.needsApproval(operation, patchUse(operation), id, await tool.needsApproval(context, operation, id)),
    editor: {
      createFile: async (it, context) => (await refusal(it)) ?? tool.editor.createFile(it, context),
      updateFile: async (it, context) => (await refusal(it)) ?? tool.editor.updateFile(it, context),
      deleteFile: async (it, context) => (await refusal(it)) ?? tool.editor.deleteFile(it, context),
    },
  });
}

async function functionUse(
  adapter: Adapter,
  agent: AnyAgent,
  context: RunContext,
  tool: AnyFunction,
  args: object | string,
): Promise<Use> {
  const origin = agent.tools.includes(tool) ? undefined : await originOf(agent, context, tool.name);
  return { tool: origin?.tool ?? tool.name, args, server: adapter.serverOf(tool.name) ?? origin?.server };
}

/** The MCP server that offers a tool, and its own name for it. The SDK keeps both to itself, so the servers are asked. */
async function originOf(agent: AnyAgent, runContext: RunContext, name: string) {
  const { includeServerInToolNames } = agent.mcpConfig;
  // The SDK puts `_` for the other characters of a name, and may put the server's name before it.
  const plain = (name: string) => name.replace(/[^a-zA-Z0-9]/g, "_");
  for (const server of agent.mcpServers) {
    const offered = await getAllMcpTools({ mcpServers: [server], runContext, agent, includeServerInToolNames });
    if (!offered.some((tool) => tool.name === name)) continue;
    const names = (await server.listTools()).map((tool) => tool.name).sort((a, b) => b.length - a.length);
    const tool = names.find((own) => plain(name).endsWith(plain(own)));
    if (tool !== undefined) return { server: server.name, tool };
  }
  if (agent.mcpServers.length === 0) return undefined;
  throw new Error(forModel(blocked("error", `It cannot tell which MCP server's tool ${JSON.stringify(name)} is.`)));
}
