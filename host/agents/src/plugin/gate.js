// Asks callgate about a tool call. Whatever goes wrong on the way blocks the call.

import { spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { HOOKS } from "./hooks.js";

/**
 * @typedef {object} Reply
 * @property {"allow" | "ask" | "deny"} [decision] Absent if the call is left to the agent.
 * @property {string} [reason]
 * @property {object} [args] The arguments with which the call must run.
 */

/** From the strictest verdict to the mildest. */
const DECISIONS = ["deny", "ask", undefined, "allow"];

/** An agent loads only one plug-in of a name, and the user and the project can each have this file. */
export const NAME = `callgate.${createHash("sha256").update(import.meta.url.replace(/\?.*/, "")).digest("hex").slice(0, 8)}`;

/**
 * @param {{command: string, args: string[]}} hook
 * @param {string} input
 * @param {string} cwd
 * @param {number} seconds
 * @returns {Promise<string>} What the hook has printed.
 */
function runHook(hook, input, cwd, seconds) {
  return new Promise((resolve, reject) => {
    const child = spawn(hook.command, hook.args, { cwd });
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      reject(new Error(`${hook.command} gave no answer in ${seconds} seconds`));
    }, seconds * 1000);
    let output = "";
    let complaint = "";
    child.stdout.setEncoding("utf8").on("data", (text) => (output += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (complaint += text));
    child.on("error", (error) => {
      clearTimeout(timer);
      reject(error);
    });
    child.on("close", (code, signal) => {
      clearTimeout(timer);
      if (code === 0) resolve(output);
      else reject(new Error(`${hook.command} ended with ${signal ?? code}. ${complaint.trim()}`));
    });
    // A hook that ends before it has read its input is judged by how it ends.
    child.stdin.on("error", () => {});
    child.stdin.end(input);
  });
}

/**
 * @param {string} output
 * @returns {Reply}
 */
function replyIn(output) {
  const reply = JSON.parse(output);
  const isKnown = (/** @type {string} */ key) => ["decision", "reason", "args"].includes(key);
  if (reply?.constructor !== Object || !Object.keys(reply).every(isKnown) || !DECISIONS.includes(reply.decision)) {
    throw new Error(`its answer is not understood: ${output.slice(0, 200)}`);
  }
  return reply;
}

/**
 * The strictest answer of the hooks. It never throws.
 * @param {() => {payload: object, cwd: string}} describe
 * @param {number} seconds How long a hook may take.
 * @returns {Promise<Reply>}
 */
export async function decide(describe, seconds = 300) {
  try {
    const { payload, cwd } = describe();
    const input = JSON.stringify(payload);
    const outputs = await Promise.all(HOOKS.map((hook) => runHook(hook, input, cwd, seconds)));
    const replies = outputs.map(replyIn);
    replies.sort((one, other) => DECISIONS.indexOf(one.decision) - DECISIONS.indexOf(other.decision));
    return { ...replies[0], args: replies.find((reply) => reply.args)?.args };
  } catch (error) {
    const advice = "Tell the user to run: callgate doctor";
    return { decision: "deny", reason: `callgate blocked this call, as its hook failed: ${error}. ${advice}` };
  }
}
