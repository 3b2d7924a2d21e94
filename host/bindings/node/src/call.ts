import type { Activity } from "./engine/interfaces/callgate-policy-approval.js";

/** A shell command, or a call of any tool. */
export type Call = ({ command: string } | { tool: string; args?: object | string; server?: string }) & {
  /** With none, a `Gate` takes the session's, or the repository of `cwd`. For a `Policy`, every path is outside. */
  workspace?: string | string[];
  cwd?: string;
  agent?: string;
  readOnly?: boolean;
  /** For a `Policy`: the facts for budgets and `when`. A `Gate` counts them itself. */
  activity?: Activity;
  /** For a `Gate`: what approvals and budgets belong to. */
  session?: string;
  /** For a `Gate`: the agent's own id for the call. */
  id?: string;
  /** For a `Gate`: the file that the session's events are appended to. Budgets read what it has gained. */
  transcript?: string;
};

/** The tool of a call, its arguments as JSON, and its MCP server. */
export function partsOf(call: Call): { tool: string; args: string; server?: string } {
  if (!("tool" in call)) return { tool: "Bash", args: JSON.stringify({ command: call.command }) };
  const { tool, args, server } = call;
  return { tool, args: typeof args === "string" ? args : JSON.stringify(args ?? {}), server };
}
