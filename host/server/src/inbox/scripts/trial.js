// Trying a version before it is published: on some runners, or on all with nothing enforced.
/** @import { Runner, Trial, Version } from "./types.js" */

import { get, send, sendJson } from "./api.js";
import { confirm } from "./confirm.js";
import { element } from "./dom.js";
import { fromSeconds, moment } from "./format.js";
import { linkTo } from "./links.js";
import { notify } from "./notices.js";
import { outcomeReport } from "./outcome.js";
import { nameOf } from "./versions.js";
import { action, badge, details, hint } from "./widgets.js";

/**
 * @param {Trial} trial
 * @param {{ isAdmin: boolean, refresh: () => Promise<void> }} page
 */
export function trialPanel(trial, { isAdmin, refresh }) {
  const how = trial.observe
    ? "The server judges the whole fleet's new calls by it. Nothing is enforced."
    : `It is enforced on ${trial.runners.join(", ")}.`;
  const title = element("h2", {}, linkTo("version", trial.version, nameOf(trial)), " ", badge("on trial"));
  return element(
    "section",
    { class: "card", "aria-label": "Trial", "data-key": "trial" },
    element("div", { class: "heading" }, title, isAdmin && action("End the trial", () => endTrial().then(refresh))),
    element("p", {}, how),
    details(`started by ${trial.author}`, moment(fromSeconds(trial.started))),
    trial.outcome && outcomeReport(trial.outcome),
  );
}

async function endTrial() {
  await send("DELETE", "trial");
  notify("The trial has ended.");
}

/**
 * Asks where to try a version, and starts the trial.
 * @param {Version} version
 * @param {Trial | null} current
 */
export async function startTrial(version, current) {
  const form = trialForm(await get("runners"));
  const endsAnother = current !== null && current.version !== version.version;
  const warning = endsAnother && hint(`There is one trial at a time, so this ends that of version ${current.version}.`);
  const title = `Try version ${version.version}`;
  if (!(await confirm({ title, body: [form, warning], verb: "Start the trial" }))) return;
  const chosen = new FormData(form);
  const runners = chosen.getAll("runner");
  const observes = chosen.get("mode") === "observe";
  if (!observes && runners.length === 0) throw new Error("No trial was started, since no runner was chosen.");
  if (endsAnother) await send("DELETE", "trial");
  await sendJson("PUT", "trial", { version: version.version, ...(observes ? { observe: true } : { runners }) });
  notify(`Version ${version.version} is on trial.`);
}

/** @param {Runner[]} runners */
function trialForm(runners) {
  const observe = element("input", { type: "radio", name: "mode", value: "observe", checked: true });
  const enforce = element("input", { type: "radio", name: "mode", value: "enforce" });
  const tokens = new Set(runners.map((runner) => runner.owner));
  const names = new Set(runners.map((runner) => runner.runner));
  const choices = element(
    "div",
    { class: "choices", onchange: () => (enforce.checked = true) },
    ...[...tokens].sort().map((token) => runnerChoice(token, `Every runner with the token ${token}`)),
    ...[...names].sort().map((name) => runnerChoice(name, name)),
    runners.length === 0 && hint("No runner has connected."),
  );
  return element(
    "form",
    { onsubmit: (/** @type {Event} */ event) => event.preventDefault() },
    element("label", { class: "option" }, observe, "Observe the whole fleet, and enforce nothing"),
    element("label", { class: "option" }, enforce, "Enforce it on some runners"),
    choices,
  );
}

/**
 * @param {string} value
 * @param {string} label
 */
function runnerChoice(value, label) {
  return element("label", { class: "option" }, element("input", { type: "checkbox", name: "runner", value }), label);
}
