// Pi's part. Pi has no prompts of its own, so this shows an ask to the user.

import { decide } from "../../plugin/gate.js";

/** @typedef {{toolName: string, input: object}} ToolCall */
/**
 * @typedef {object} Context
 * @property {string} cwd
 * @property {boolean} hasUI
 * @property {{getSessionId(): string, getSessionFile(): string | undefined}} sessionManager
 * @property {{confirm(title: string, message: string): Promise<boolean>}} ui
 */

/**
 * The model has chosen this text, so it may not move the cursor, or hide or reorder a part of itself.
 * @param {string} text
 */
function printable(text) {
  return text.replace(/(?!\n)[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/**
 * @param {ToolCall} event
 * @param {Context} context
 */
function describe(event, { cwd, hasUI, sessionManager }) {
  const ctx = { cwd, hasUI, sessionId: sessionManager.getSessionId(), sessionFile: sessionManager.getSessionFile() };
  return { payload: { event, ctx }, cwd };
}

/**
 * @param {ToolCall} event
 * @param {Context} context
 */
async function gate(event, context) {
  const { decision, reason, args } = await decide(() => describe(event, context));
  if (decision === "deny") return { block: true, reason };
  if (decision === "ask") {
    const message = `${reason}\n\n${JSON.stringify(event.input, null, 2)}`;
    const isApproved = await context.ui.confirm(printable(`Run this ${event.toolName} call?`), printable(message));
    if (isApproved !== true) return { block: true, reason: `The user did not approve this call. ${reason}` };
  }
  if (args) Object.assign(event.input, args);
  return undefined;
}

/** @param {{on(name: string, handler: typeof gate): void}} pi */
export default function (pi) {
  pi.on("tool_call", gate);
}
