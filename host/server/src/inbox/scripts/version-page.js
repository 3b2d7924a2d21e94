// One version of the policy or of a module: what it changes, and the steps from a draft to the whole fleet.
/** @import { ComparedVersion, Outcome, Trial, Version, View } from "./types.js" */

import { find, get, send } from "./api.js";
import { element, fill } from "./dom.js";
import { fromSeconds, moment } from "./format.js";
import { address, linkTo } from "./links.js";
import { diffListing, fileListing } from "./listing.js";
import { follow } from "./live.js";
import { outcomeReport } from "./outcome.js";
import { patch } from "./patch.js";
import { startTrial, trialPanel } from "./trial.js";
import { nameOf, publish, rollBack, withdrawModule } from "./versions.js";
import { action, badge, blank, facts, heading, hint } from "./widgets.js";

/** @param {View} view */
export function versionPage({ root, argument, me, signal }) {
  const path = `versions/${encodeURIComponent(argument)}`;
  const isAdmin = me.role === "admin";
  const summary = element("div");
  const onTrial = element("div");
  const replayed = element("div", { role: "status" });
  const content = element("div");
  /** @type {ComparedVersion | null} */
  let version = null;
  let comparedIn = "";

  const refresh = follow(signal, 3, async () => {
    /** @type {[Version[], Trial | null]} */
    const [published, trial] = await Promise.all([get("versions?published=true"), get("trial")]);
    // A policy can be large, so it is read again only when its state or its difference may have changed.
    const situation = JSON.stringify([published, trial?.version]);
    if (situation !== comparedIn) {
      version = await find(path);
      comparedIn = situation;
      fill(content, ...(version ? contentOf(version) : [blank("There is no such version.")]));
    }
    if (!version) return;
    patch(summary, ...summaryOf(version), isAdmin && steps(version, trial));
    patch(onTrial, trial?.version === version.version && trialPanel(trial, { isAdmin, refresh }));
  });

  /**
   * @param {ComparedVersion} version
   * @param {Trial | null} trial
   */
  function steps(version, trial) {
    const { module } = version;
    const isPublished = version.state === "published";
    return element(
      "div",
      { class: "buttons" },
      action("Replay", replay),
      !isPublished && action("Try…", () => startTrial(version, trial).finally(refresh)),
      !isPublished && action("Publish…", () => publish(version).finally(refresh), "primary"),
      isPublished && action("Roll back…", () => rollBack(version).finally(refresh), "danger"),
      isPublished && module !== null && action("Withdraw…", () => withdrawModule(module).finally(refresh), "danger"),
      module === null && element("a", { class: "button", href: address("draft", version.version) }, "Edit a copy"),
    );
  }

  async function replay() {
    fill(replayed, element("div", { class: "card" }, hint("Replaying the fleet's past calls…")));
    try {
      const response = await send("POST", `${path}/replay`);
      /** @type {Outcome} */
      const outcome = await response.json();
      fill(replayed, element("section", { class: "card", "aria-label": "Replay" }, outcomeReport(outcome)));
    } catch (error) {
      fill(replayed);
      throw error;
    }
  }

  fill(root, summary, onTrial, replayed, content);
}

/** @param {Version} version */
function summaryOf(version) {
  const about = facts({
    Note: version.note,
    Author: version.author,
    Made: moment(fromSeconds(version.created)),
    Replaced: version.replaced !== null && linkTo("version", version.replaced, `version ${version.replaced}`),
    Digest: element("code", {}, version.digest),
  });
  return [heading(nameOf(version), badge(version.state)), element("div", { class: "card" }, about)];
}

/** @param {ComparedVersion} version */
function contentOf({ against, diff, text }) {
  const title = against === null ? "What it adds" : `Difference from version ${against}`;
  return [
    element("h2", {}, title),
    diff ? diffListing(diff) : hint("There is no difference."),
    text !== null && element("details", {}, element("summary", {}, "The whole text"), fileListing(text)),
  ];
}
