// The approvals in force that hold for more than one call.
/** @import { Request, View } from "./types.js" */

import { get } from "./api.js";
import { element, fill } from "./dom.js";
import { capitalized, moment, timeLeft } from "./format.js";
import { callInBrief, coverage, revoke } from "./grants.js";
import { ledgerLink, linkTo } from "./links.js";
import { follow } from "./live.js";
import { patch } from "./patch.js";
import { action, blank, details, heading, hint } from "./widgets.js";

/** @param {View} view */
export function leasesPage({ root, signal }) {
  const list = element("div", { class: "rows" });
  const refresh = follow(signal, 2, async () => {
    /** @type {Request[]} */
    const leases = await get("leases");
    const rows = leases.map((lease) => leaseRow(lease, refresh));
    patch(list, ...rows, rows.length === 0 && blank("No lease is in force."));
  });
  fill(root, heading("Leases"), hint("These approvals let calls through with no further question."), list);
}

/**
 * @param {Request} lease
 * @param {() => Promise<void>} refresh
 */
function leaseRow(lease, refresh) {
  const end = new Date(lease.expires_at);
  const about = element(
    "div",
    {},
    element("h3", {}, linkTo("request", lease.id, capitalized(coverage(lease, lease.extent))), ` in ${lease.scope}`),
    element("p", {}, lease.extent === "lease" && "Asked for ", callInBrief(lease)),
    details(
      element("strong", {}, timeLeft(end)),
      `until ${moment(end)}`,
      `given by ${lease.decided_by}`,
      ledgerLink("person", lease.person),
      ledgerLink("repository", lease.repository),
    ),
  );
  const button = action("Revoke…", () => revoke(lease).then(refresh), "danger");
  return element("article", { class: "row", "data-key": lease.id }, about, button);
}
