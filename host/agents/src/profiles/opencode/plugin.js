// OpenCode 1 calls `server`, and OpenCode 2 calls `setup`. In both, an error blocks the call.

import { NAME, decide } from "../../plugin/gate.js";

/** @typedef {{sessionID: string, id: string, tool: string, input: object}} ToolEvent */
/** @typedef {{sessionID: string, source?: {id?: string}, effect: string}} PermissionEvent */

/**
 * Gives whether the call is allowed, and not merely left to OpenCode.
 * @param {object} payload
 * @param {string} cwd
 * @param {object} args They are changed in place, since OpenCode 1 ignores a new object.
 * @returns {Promise<boolean>}
 */
async function admit(payload, cwd, args) {
  const reply = await decide(() => ({ payload, cwd }));
  if (reply.decision === "deny" || reply.decision === "ask") throw new Error(reply.reason);
  if (reply.args) Object.assign(args, reply.args);
  return reply.decision === "allow";
}

/** @param {{directory: string}} project */
async function server({ directory }) {
  return {
    /** @type {(input: object, output: {args: object}) => Promise<void>} */
    "tool.execute.before": async (input, output) => {
      await admit({ directory, input, output }, directory, output.args);
    },
  };
}

/**
 * @param {object} context
 * @param {{directory: string}} context.location
 * @param {{hook: (name: string, handler: (event: ToolEvent) => unknown) => Promise<unknown>}} [context.tool]
 * @param {{hook: (name: string, handler: (event: PermissionEvent) => unknown) => Promise<unknown>}} [context.permission]
 */
async function setup({ location, tool, permission }) {
  // OpenCode 1 calls this too, with no hooks for tools.
  if (!tool?.hook) return;
  /**
   * For each id that is in use, how many calls have it and whether all are allowed. The calls of a script share its id.
   * @type {Map<string, {open: number, isAllowed: boolean}>}
   */
  const calls = new Map();

  await tool.hook("execute.before", async (event) => {
    const payload = { hook: "tool execute.before", directory: location.directory, event };
    const isAllowed = await admit(payload, location.directory, event.input);
    const key = `${event.sessionID} ${event.id}`;
    const others = calls.get(key) ?? { open: 0, isAllowed: true };
    calls.set(key, { open: others.open + 1, isAllowed: others.isAllowed && isAllowed });
  });
  await tool.hook("execute.after", (event) => {
    const key = `${event.sessionID} ${event.id}`;
    const call = calls.get(key);
    if (call && call.open > 1) call.open -= 1;
    else calls.delete(key);
  });
  await permission?.hook("evaluate", (event) => {
    const call = calls.get(`${event.sessionID} ${event.source?.id}`);
    if (event.effect === "ask" && call?.isAllowed) event.effect = "allow";
  });
}

export default { id: NAME, server, setup };
