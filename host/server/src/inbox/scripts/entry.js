// Reads an entry of the ledger. A runner can send any JSON, so a field of the wrong type counts as missing.
/** @import { Row } from "./types.js" */

/** @typedef {ReturnType<typeof readEntry>} Entry */

/** The arguments that say most about a call, the best first. */
const TELLING_ARGUMENTS = ["command", "cmd", "file_path", "filePath", "path", "url"];

/** @param {unknown} value */
export function asText(value) {
  return typeof value === "string" || typeof value === "number" ? String(value) : "";
}

/**
 * @param {unknown} value
 * @returns {Record<string, unknown>}
 */
export function asObject(value) {
  return typeof value === "object" ? { ...value } : {};
}

/** @param {Row} row */
export function readEntry({ entry }) {
  const call = asObject(entry.call);
  const usage = asObject(entry.usage);
  const time = new Date(asText(entry.time ?? entry.at));
  const tool = asText(call.tool ?? entry.tool);
  return {
    kind: asText(entry.kind) || "decision",
    time: Number.isNaN(time.getTime()) ? null : time,
    verdict: asText(entry.verdict),
    status: asText(entry.status),
    extent: asText(entry.extent),
    by: asText(entry.by),
    note: asText(entry.note),
    rule: asText(entry.rule),
    reason: asText(entry.reason),
    agent: asText(entry.agent),
    person: asText(entry.person),
    repository: asText(entry.repository),
    session: asText(entry.session),
    request: asText(entry.request),
    tool: asText(call.server) ? `${asText(call.server)}/${tool}` : tool,
    subject: asText(entry.subject) || subjectOf(call.args),
    name: asText(entry.name ?? entry.model),
    version: asText(entry.version),
    tokens: typeof usage.total === "number" ? usage.total : null,
    usd: typeof usage.cost_usd === "number" ? usage.cost_usd : null,
    todos: Array.isArray(entry.todos) ? entry.todos.length : null,
  };
}

/** @param {unknown} args */
function subjectOf(args) {
  if (args === undefined || args === null) return "";
  const named = asObject(args);
  const telling = TELLING_ARGUMENTS.map((name) => asText(named[name])).find(Boolean);
  const commands = Array.isArray(named.commands) && named.commands.every(asText) ? named.commands.join("; ") : "";
  return telling ?? (commands || asText(args) || JSON.stringify(args));
}
