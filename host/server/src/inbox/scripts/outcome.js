// What a version would change, as a replay or an observing trial has found it.
/** @import { Change, Outcome, Verdict } from "./types.js" */

import { element } from "./dom.js";
import { count, moment } from "./format.js";
import { linkTo } from "./links.js";
import { badge, details, figures, hint } from "./widgets.js";

/** @type {Verdict[]} */
const VERDICTS = ["allow", "pass", "ask", "deny"];

/** @param {Outcome} outcome */
export function outcomeReport(outcome) {
  const { calls, changed, masked, changes } = outcome;
  if (calls === 0) return hint("There is no call to judge yet.");
  const totals = VERDICTS.map((verdict) => [verdict, shift(outcome.before[verdict], outcome.after[verdict])]);
  const notes = [
    masked > 0 && `${count(masked, "call")} had secrets or contents masked, and may be judged otherwise in full.`,
    changes.length < changed && `The latest ${changes.length} changes are listed.`,
  ];
  return element(
    "div",
    { class: "outcome-report" },
    element("h3", {}, `${changed.toLocaleString("en")} of ${count(calls, "call")} would get another verdict`),
    figures(Object.fromEntries(totals)),
    hint(notes.filter(Boolean).join(" ")),
    element("div", { class: "rows" }, ...changes.map(changeRow)),
  );
}

/**
 * @param {number} before
 * @param {number} after
 */
function shift(before, after) {
  const shown = after.toLocaleString("en");
  return before === after ? shown : `${before.toLocaleString("en")} → ${shown}`;
}

/** @param {Change} change */
function changeRow(change) {
  const time = new Date(change.time);
  const about = element(
    "div",
    {},
    element("p", { class: "subject" }, element("strong", {}, change.tool), " ", element("code", {}, change.subject)),
    details(
      `rule ${change.before.rule} → ${change.after.rule}`,
      change.person,
      change.repository,
      change.session && linkTo("session", change.session),
      !Number.isNaN(time.getTime()) && moment(time),
      change.masked && "masked",
    ),
  );
  const verdicts = element("p", { class: "shift" }, badge(change.before.verdict), " → ", badge(change.after.verdict));
  return element("article", { class: "row", "data-key": change.entry }, about, verdicts);
}
