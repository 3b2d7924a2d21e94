// Approvals that hold for more than one call: what they cover, giving one, and revoking one.
/** @import { Extent, Request } from "./types.js" */

import { send } from "./api.js";
import { now } from "./clock.js";
import { confirm } from "./confirm.js";
import { element } from "./dom.js";
import { capitalized, duration, moment } from "./format.js";
import { notify } from "./notices.js";
import { facts, hint } from "./widgets.js";

const LEASE_LIMITS =
  "Nobody is asked about those calls meanwhile. A lease never covers a call that is denied, that an admin's rule " +
  "asks about, or that callgate cannot read.";
const SESSION_LIMITS = "A call with other arguments, or in another folder, is asked about again.";

/**
 * @param {Request} request
 * @param {Extent | null} extent
 */
export function coverage(request, extent) {
  if (extent === "lease" && request.lease) {
    const { category, server } = request.lease;
    return category ? `every ${category} call` : `every tool of ${server}`;
  }
  return extent === "session" ? "this exact call, any number of times" : "this exact call";
}

/**
 * The call, in one short line.
 * @param {Request} request
 */
export function callInBrief(request) {
  const [firstLine = ""] = (request.subject || request.preview).split("\n", 1);
  return element("code", {}, firstLine.length > 200 ? `${firstLine.slice(0, 200)}…` : firstLine);
}

/**
 * Says what an approval would open and for how long, and asks whether to give it.
 * @param {Request} request
 * @param {"session" | "lease"} extent
 */
export function confirmGrant(request, extent) {
  const end = new Date(now().getTime() + request.grant_seconds * 1000);
  const terms = facts({
    Covers: element("strong", {}, capitalized(coverage(request, extent))),
    For: element("strong", {}, duration(request.grant_seconds)),
    Until: `${moment(end)}, unless it is revoked under Leases`,
    Within: request.scope,
    "Asked for": callInBrief(request),
  });
  if (extent === "lease") {
    return confirm({ title: "Give a lease?", body: [terms, hint(LEASE_LIMITS)], verb: "Give the lease" });
  }
  return confirm({ title: "Approve repeats too?", body: [terms, hint(SESSION_LIMITS)], verb: "Approve repeats" });
}

/**
 * Withdraws a decision that still holds, if the person confirms.
 * @param {Request} request
 */
export async function revoke(request) {
  const terms = facts({
    Covers: capitalized(coverage(request, request.extent)),
    Within: request.scope,
    "Asked for": callInBrief(request),
    [capitalized(`${request.status} by`)]: request.decided_by,
  });
  const body = [terms, hint("The next such call is asked about again.")];
  if (!(await confirm({ title: "Revoke this decision?", body, verb: "Revoke", look: "danger" }))) return;
  await send("POST", `approvals/${encodeURIComponent(request.id)}/revoke`);
  notify("Revoked.");
}
