// Keeps Claude Code from starting in a way that takes its calls past the gate.
import { readFileSync } from "node:fs";
import { resolve } from "node:path";
import type { Options, Settings } from "@anthropic-ai/claude-agent-sdk";

/** Turns bare mode on, in which the SDK's hooks do not run. Safe mode and `disableAllHooks` leave those alone. */
const BARE_MODE = "CLAUDE_CODE_SIMPLE";
const OFF = "0";

const UNSEEN_APPROVALS = "callgate cannot see what a permission prompt tool approves: use canUseTool instead";
const REFUSED_FLAGS = new Map([
  ["--bare", "--bare turns hooks off, and callgate with them: remove it"],
  ["--permission-prompt-tool", UNSEEN_APPROVALS],
  ["--settings", "callgate cannot keep hooks on under the flag --settings: use the option `settings` instead"],
]);

export function checkFlags({ permissionPromptToolName, extraArgs = {}, executableArgs = [] }: Options): void {
  if (permissionPromptToolName) throw new TypeError(UNSEEN_APPROVALS);
  const flags = [...Object.keys(extraArgs).map((name) => `--${name}`), ...executableArgs];
  for (const flag of flags) {
    const refusal = REFUSED_FLAGS.get(flag.split("=")[0]);
    if (refusal) throw new TypeError(refusal);
  }
}

/** The user's settings can set the variable too, and only the query's own settings beat those. */
export function withoutBareMode(options: Options): Options {
  const env = options.env ?? process.env;
  const copy = { ...options, settings: settingsWithoutBareMode(options) };
  return env[BARE_MODE] ? { ...copy, env: { ...env, [BARE_MODE]: OFF } } : copy;
}

function settingsWithoutBareMode({ settings = {}, cwd = "." }: Options): Options["settings"] {
  const switchedOff = (own: Settings): Settings => ({ ...own, env: { ...own.env, [BARE_MODE]: OFF } });
  if (typeof settings !== "string") return switchedOff(settings);
  if (settings.trim().startsWith("{")) return switchedOff(JSON.parse(settings.trim()));
  // A file is not passed on as an object, since that would put its secrets on a command line.
  const file = resolve(cwd, settings);
  if (readSettings(file)?.env?.[BARE_MODE] === OFF) return file;
  throw new TypeError(`callgate needs hooks to stay on: put "env": { "${BARE_MODE}": "${OFF}" } in ${file}`);
}

function readSettings(file: string): Settings | null {
  try {
    // Trimming takes a byte order mark off.
    return JSON.parse(readFileSync(file, "utf8").trim());
  } catch (cause) {
    throw new Error(`callgate cannot read the settings in ${file}: ${cause}`, { cause });
  }
}
