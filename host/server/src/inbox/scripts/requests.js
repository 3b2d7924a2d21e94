// What the pages say about a request.
/** @import { Extent, Request } from "./types.js" */

import { find } from "./api.js";
import { now } from "./clock.js";
import { capitalized } from "./format.js";

/** @type {Record<Extent, string>} */
const EXTENTS = { once: "", session: " with repeats", lease: " as a lease" };

/**
 * Null once the server has let go of it, a while after it has expired.
 * @param {string} id
 * @returns {Promise<Request | null>}
 */
export function findRequest(id) {
  return find(`approvals/${encodeURIComponent(id)}`);
}

/** @param {Request} request */
export function titleOf(request) {
  const tool = request.server ? `${request.server}/${request.tool}` : request.tool;
  return `${request.agent || "An agent"} wants ${tool}`;
}

/**
 * Of the request while it is pending, and then of the decision.
 * @param {Request} request
 */
export function hasExpired(request) {
  return new Date(request.expires_at) <= now();
}

/**
 * As in "Approved as a lease by ann".
 * @param {{ status: string, extent?: string | null, by: string | null }} answer
 */
export function describeAnswer({ status, extent, by }) {
  const isWider = status === "approved" && (extent === "session" || extent === "lease");
  return `${capitalized(status)}${isWider ? EXTENTS[extent] : ""}${by ? ` by ${by}` : ""}`;
}

/**
 * What became of a request that no longer waits.
 * @param {Request | null} request
 */
export function describeEnd(request) {
  if (!request) return "It is no longer waiting.";
  if (request.status === "pending") return "It expired with no answer.";
  return `${describeAnswer({ status: request.status, extent: request.extent, by: request.decided_by })}.`;
}

/**
 * Who may approve it, if its rules say. Each rule must be satisfied.
 * @param {Request} request
 */
export function describeApprovers(request) {
  const rules = request.approvers ?? [];
  return rules.map(({ rule, names }) => `${names.join(" or ")} (${rule})`).join(", and ");
}
