// OpenAI's shell and patch tools, as the built-in tools that the engine knows.
import type { Use } from "./adapter.js";

export interface PatchOperation {
  type: "create_file" | "update_file" | "delete_file";
  path: string;
  diff?: string;
  moveTo?: string;
}

const HEADERS = { create_file: "Add File", update_file: "Update File", delete_file: "Delete File" };
/** A patch's header is one line and is trimmed, so it would name another file than such a path does. */
const UNSPELLABLE = /\p{Cc}|^\s|\s$/u;

export function shellUse({ commands }: { commands: string[] }): Use {
  // The program that runs them may give each a new shell, or all of them one.
  const inOneShell = commands.length > 1 ? [commands.join("\n")] : [];
  return { tool: "run_commands", args: { commands: [...commands, ...inOneShell] } };
}

export function patchUse({ type, path, diff, moveTo }: PatchOperation): Use {
  // Arguments that are no JSON are denied.
  if (UNSPELLABLE.test(path) || UNSPELLABLE.test(moveTo ?? "")) {
    return { tool: "apply_patch", args: "a path with a control character, or with a space at either end" };
  }
  const lines = ["*** Begin Patch", `*** ${HEADERS[type]}: ${path}`];
  if (moveTo) lines.push(`*** Move to: ${moveTo}`);
  if (diff) lines.push(diff.trimEnd());
  return { tool: "apply_patch", args: { input: [...lines, "*** End Patch"].join("\n") } };
}
