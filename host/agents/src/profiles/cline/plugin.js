// Cline's part. Cline runs the tool if a plug-in throws or takes 3 seconds, so this does neither.

import { NAME, decide } from "../../plugin/gate.js";

const PATIENCE_SECONDS = 2.5;

/** @type {{cwd?: string, session?: {sessionId?: string}}} Cline loads a copy of this file for each session. */
let context = {};

/** @param {{toolCall: {toolName: string, toolCallId: string}, input: unknown}} call */
function describe({ toolCall: { toolName, toolCallId }, input }) {
  const cwd = context.cwd;
  if (!cwd) throw new Error("Cline has not named the session's folder");
  return { payload: { toolCall: { toolName, toolCallId }, input, cwd, sessionId: context.session?.sessionId }, cwd };
}

/** @param {Parameters<typeof describe>[0]} call */
async function beforeTool(call) {
  const { decision, reason } = await decide(() => describe(call), PATIENCE_SECONDS);
  if (decision === "allow") return { policy: { autoApprove: true } };
  return decision ? { skip: true, reason } : undefined;
}

/**
 * @param {unknown} _api
 * @param {typeof context} given
 */
function setup(_api, given) {
  context = given;
}

export default { name: NAME, manifest: { capabilities: ["hooks"] }, setup, hooks: { beforeTool } };
