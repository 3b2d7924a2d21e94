// Reads the Vercel AI SDK's tool calls, and what the program and its user have said about them.
import type {
  generateText,
  GenericToolApprovalFunction,
  ModelMessage,
  Tool,
  ToolApprovalStatus,
  ToolCallPart,
  ToolSet,
} from "ai";
import { argumentsOf, type Use } from "./adapter.js";
import { type PatchOperation, patchUse, shellUse } from "./openai-tools.js";

type Context = Record<string, unknown>;

/** What generateText, streamText and an agent have in common. */
export type Settings = Omit<Parameters<typeof generateText<ToolSet>>[0], "toolsContext">;
export type Request = Parameters<GenericToolApprovalFunction<ToolSet, Context, Context>>[0];
export type Status = Exclude<ToolApprovalStatus, string | undefined>;

/** `name` is the program's own for the tool, and `server` is what the user has said of it. */
export function useOf(name: string, tool: Tool | undefined, input: unknown, server?: string): Use {
  if (tool?.type === "provider") return providersUse(tool.id, input) ?? { tool: name, args: argumentsOf(input) };
  const args = argumentsOf(input);
  const { clientName, toolName } = tool?.metadata ?? {};
  if (clientName === undefined || typeof toolName !== "string") return { tool: name, args, server };
  // An MCP client does not say which server it talks to. So spelled, the tool may be any server's.
  return server === undefined ? { tool: `MCP:${toolName}`, args } : { tool: toolName, args, server };
}

/** The tools that OpenAI defines and the program runs, under any name. The SDK has checked their input. */
function providersUse(id: string, input: unknown): Use | undefined {
  if (id === "openai.shell") return shellUse((input as { action: { commands: string[] } }).action);
  if (id === "openai.apply_patch") return patchUse((input as { operation: PatchOperation }).operation);
  if (id !== "openai.local_shell") return undefined;
  const { action } = input as { action: { command: string[]; workingDirectory?: string; env?: object } };
  const variables = Object.entries(action.env ?? {}).map(([name, value]) => `${name}=${value}`);
  const command = variables.length > 0 ? ["env", ...variables, ...action.command] : action.command;
  return { tool: "local_shell", args: { command, workdir: action.workingDirectory } };
}

/** What the SDK would do about a call by itself. It looks no further once `toolApproval` is a function. */
export async function ownStatus({ toolApproval, tools }: Settings, request: Request): Promise<Status> {
  if (typeof toolApproval === "function") return asObject(await toolApproval(request));
  const { toolCall, messages, toolsContext, runtimeContext } = request;
  const { toolName, toolCallId, input } = toolCall;
  const context = toolsContext[toolName];
  const configured = toolApproval && Object.hasOwn(toolApproval, toolName) ? toolApproval[toolName] : undefined;
  if (typeof configured === "function") {
    return asObject(await configured(input, { toolCallId, messages, toolContext: context as never, runtimeContext }));
  }
  if (configured) return asObject(configured);
  const tool: Tool | undefined = tools?.[toolName];
  const asks =
    typeof tool?.needsApproval === "function"
      ? await tool.needsApproval(input, { toolCallId, messages, context })
      : tool?.needsApproval;
  return { type: asks ? "user-approval" : "not-applicable" };
}

function asObject(status: ToolApprovalStatus = "not-applicable"): Status {
  return typeof status === "string" ? { type: status } : status;
}

interface Answer {
  /** The call that the SDK takes the answer to be for. */
  call: ToolCallPart;
  approved: boolean;
  /** Whether another call with the same id may be the one that was shown. */
  isAmbiguous: boolean;
}

/** The answers in the last message, to calls of the program's tools that have no result yet. */
export function answersIn(messages: ModelMessage[]): Answer[] {
  const last = messages.at(-1);
  if (last?.role !== "tool") return [];
  const turns = messages.map(({ role, content }) =>
    role === "assistant" && typeof content !== "string" ? content : [],
  );
  const said = turns.flat();
  // Where a client repeats an id, the last counts, as for the SDK.
  const calls = new Map(said.filter((it) => it.type === "tool-call").map((it) => [it.toolCallId, it]));
  const asked = new Map(said.filter((it) => it.type === "tool-approval-request").map((it) => [it.approvalId, it]));
  const finished = new Set(last.content.filter((it) => it.type === "tool-result").map((it) => it.toolCallId));
  const answers = [];
  for (const { approvalId, approved } of last.content.filter((it) => it.type === "tool-approval-response")) {
    const request = asked.get(approvalId);
    const call = request && calls.get(request.toolCallId);
    if (!call || call.providerExecuted || finished.has(call.toolCallId)) continue;
    // Some providers number each turn's calls anew, so earlier turns do not count.
    const since = turns.slice(turns.findIndex((turn) => turn.includes(request))).flat();
    const namesakes = since.filter((it) => it.type === "tool-call" && it.toolCallId === call.toolCallId);
    answers.push({ call, approved, isAmbiguous: namesakes.length > 1 });
  }
  return answers;
}
