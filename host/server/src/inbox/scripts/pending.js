// The requests that wait for a person. Every page shows their number, and the inbox lists them.
/** @import { Request } from "./types.js" */

import { send } from "./api.js";
import { follow } from "./live.js";

/** @type {Set<(requests: Request[]) => void>} */
const listeners = new Set();
/** @type {Request[] | null} */
let requests = null;
let refresh = async () => {};

/** @param {AbortSignal} signal Ends at signing out. */
export function followPending(signal) {
  let tag = "";
  requests = null;
  refresh = follow(signal, 1, async () => {
    const response = await send("GET", "approvals", { headers: tag ? { "if-none-match": tag } : {} });
    const listed = response.status === 304 ? requests : await response.json();
    if (signal.aborted) return;
    requests = listed;
    tag = response.headers.get("etag") ?? "";
    for (const listener of listeners) listener(listed);
  });
}

/**
 * Calls back after each look at the server, whether or not the list has changed.
 * @param {AbortSignal} signal
 * @param {(requests: Request[]) => void} listener
 */
export function onPending(signal, listener) {
  listeners.add(listener);
  signal.addEventListener("abort", () => listeners.delete(listener));
  if (requests) listener(requests);
}

export function refreshPending() {
  return refresh();
}
