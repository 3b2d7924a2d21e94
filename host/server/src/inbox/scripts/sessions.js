// What the pages say about a session.
/** @import { Session } from "./types.js" */

import { asObject, asText } from "./entry.js";
import { dollars } from "./format.js";

/** @param {Session} session */
export function costOf(session) {
  if (!session.unpriced) return dollars(session.usd);
  return session.usd > 0 ? `${dollars(session.usd)} + unpriced` : "unpriced";
}

/** @param {Session} session */
export function todosOf(session) {
  return session.todos.map(asObject).map((todo) => ({ content: asText(todo.content), status: asText(todo.status) }));
}

/**
 * As in "2 of 5 todos done". Empty if it has none.
 * @param {Session} session
 */
export function progressOf(session) {
  const todos = todosOf(session).filter((todo) => todo.status !== "cancelled");
  const done = todos.filter((todo) => todo.status === "completed");
  return todos.length > 0 ? `${done.length} of ${todos.length} todos done` : "";
}
