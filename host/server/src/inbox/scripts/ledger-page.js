// Searches the fleet's ledger.
/** @import { View } from "./types.js" */

import { element, fill } from "./dom.js";
import { entryFeed, verdictChoice } from "./entry-list.js";
import { bindFilters, searchForm } from "./filters.js";
import { ZONE } from "./format.js";
import { explain } from "./notices.js";
import { blank, choice, field, heading } from "./widgets.js";

const KINDS = ["decision", "approval", "prompt", "policy", "module", "token", "usage", "todos"];

/** @param {View} view */
export function ledgerPage(view) {
  const results = element("div");
  const form = ledgerForm();
  fill(view.root, heading("Ledger"), form, results);
  // A fleet's ledger grows faster than anyone reads, so this list stays as it was found.
  bindFilters(form, view, async ({ from, to, ...filters }, signal) => {
    const period = { since: from ? startOfDay(from, 0) : "", until: to ? startOfDay(to, 1) : "" };
    const feed = entryFeed({ ...filters, ...period }, blank("No entry has all of that.", "Words match as a whole."));
    const found = await feed.refresh().then(
      () => feed.node,
      (error) => blank("The search failed.", explain(error)),
    );
    if (!signal.aborted) fill(results, found);
  });
}

function ledgerForm() {
  const more = element(
    "div",
    { class: "filters" },
    field("Session", element("input", { name: "session" })),
    field("Runner", element("input", { name: "runner" })),
    field("Rule", element("input", { name: "rule" })),
    field("Decided by", element("input", { name: "by" })),
    field("Kind", choice("kind", [["", "Any"], ...KINDS.map(sameAsLabel)])),
    field(`From (${ZONE})`, element("input", { name: "from", type: "date", max: "9999-12-30" })),
    field(`To (${ZONE})`, element("input", { name: "to", type: "date", max: "9999-12-30" })),
  );
  return searchForm(
    field("Words", element("input", { name: "q", type: "search", placeholder: "git push" })),
    field("Person", element("input", { name: "person" })),
    field("Repository", element("input", { name: "repository" })),
    field("Verdict", verdictChoice()),
    element("button", { class: "primary" }, "Search"),
    element("details", {}, element("summary", {}, "More filters"), more),
  );
}

/**
 * @param {string} value
 * @returns {[string, string]}
 */
function sameAsLabel(value) {
  return [value, value];
}

/**
 * Midnight in the browser's zone.
 * @param {string} date As in 2026-01-31.
 * @param {number} daysLater
 */
function startOfDay(date, daysLater) {
  const midnight = new Date(`${date}T00:00`);
  midnight.setDate(midnight.getDate() + daysLater);
  return midnight.toISOString();
}
