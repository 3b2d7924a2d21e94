// What binds the fleet, what is on trial, and every version so far. Only an admin gets the buttons.
/** @import { Trial, Version, View } from "./types.js" */

import { get } from "./api.js";
import { element, fill } from "./dom.js";
import { Feed, PAGE_SIZE } from "./feed.js";
import { fromSeconds, moment, shortDigest } from "./format.js";
import { linkTo, queryString } from "./links.js";
import { follow } from "./live.js";
import { patch } from "./patch.js";
import { trialPanel } from "./trial.js";
import { nameOf } from "./versions.js";
import { badge, blank, details, heading, hint } from "./widgets.js";

/** @param {View} view */
export function policyPage({ root, me, signal }) {
  const isAdmin = me.role === "admin";
  const onTrial = element("div");
  const inForce = element("div", { class: "rows" });
  const history = versionFeed();
  const refresh = follow(signal, 3, async () => {
    /** @type {[Version[], Trial | null, void]} */
    const [published, trial] = await Promise.all([get("versions?published=true"), get("trial"), history.refresh()]);
    const none = blank("Nothing is published.", "Each runner decides by its own policy alone.");
    patch(inForce, ...published.map(versionRow), published.length === 0 && none);
    patch(onTrial, trial && trialPanel(trial, { isAdmin, refresh }));
  });
  const changes = [
    element("a", { class: "button", href: "#upload" }, "New module"),
    element("a", { class: "button primary", href: "#draft" }, "New draft"),
  ];
  fill(
    root,
    heading("Policy", ...(isAdmin ? changes : [hint("Only an admin can change it.")])),
    element("section", { "aria-label": "In force" }, element("h2", {}, "In force"), inForce),
    onTrial,
    element("section", { "aria-label": "All versions" }, element("h2", {}, "All versions"), history.node),
  );
}

/** @returns {Feed<Version>} */
function versionFeed() {
  return new Feed({
    page: (last) => get(`versions${queryString({ limit: PAGE_SIZE, before: last?.version })}`),
    key: (/** @type {Version} */ version) => version.version,
    recency: (version) => version.version,
    rows: (versions) => versions.map(versionRow),
    empty: blank("No version yet."),
  });
}

/** @param {Version} version */
function versionRow(version) {
  const about = element(
    "div",
    {},
    element("h3", {}, linkTo("version", version.version, nameOf(version))),
    element("p", {}, version.note),
    details(`by ${version.author}`, moment(fromSeconds(version.created)), shortDigest(version.digest)),
  );
  return element("article", { class: "row", "data-key": version.version }, about, badge(version.state));
}
