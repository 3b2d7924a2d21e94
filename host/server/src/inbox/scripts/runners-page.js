// The machines that report to this server.
/** @import { Runner, View } from "./types.js" */

import { get } from "./api.js";
import { element, fill } from "./dom.js";
import { fromSeconds, shortDigest } from "./format.js";
import { queryString } from "./links.js";
import { follow } from "./live.js";
import { patch } from "./patch.js";
import { age, badge, blank, details, field, figures, heading } from "./widgets.js";

/** @param {View} view */
export function runnersPage({ root, signal }) {
  const totals = element("div");
  const list = element("div", { class: "rows" });
  const filter = element("input", { type: "search", oninput: show });
  /** @type {Runner[]} */
  let runners = [];

  function show() {
    const wanted = filter.value.trim().toLowerCase();
    const matching = runners.filter((runner) => keyOf(runner).toLowerCase().includes(wanted));
    const none = wanted
      ? blank("No runner has that name.")
      : blank("No runner has connected.", "On a machine, run ", element("code", {}, "callgate connect"), ".");
    patch(totals, totalsOf(runners));
    patch(list, ...matching.map(runnerRow), matching.length === 0 && none);
  }

  fill(root, heading("Runners"), totals, element("div", { class: "filters" }, field("Name or token", filter)), list);
  follow(signal, 2, async () => {
    runners = await get("runners");
    // By name, so that a heartbeat moves no row.
    runners.sort((one, other) => keyOf(one).localeCompare(keyOf(other), "en", { numeric: true }));
    show();
  });
}

/** @param {Runner} runner */
function keyOf(runner) {
  return `${runner.runner} ${runner.owner}`;
}

/** @param {Runner[]} runners */
function totalsOf(runners) {
  const alive = runners.filter((runner) => runner.alive);
  return figures({
    Alive: String(alive.length),
    Silent: String(runners.length - alive.length),
    "On trial": String(runners.filter((runner) => runner.on_trial).length),
    "Alive, but behind": String(alive.filter((runner) => !runner.current).length),
  });
}

/** @param {Runner} runner */
function runnerRow(runner) {
  const link = element("a", { href: `#sessions${queryString({ runner: runner.runner })}` }, runner.runner);
  const lag = !runner.current && (runner.problem || "It does not have the current policy yet.");
  const about = element(
    "div",
    {},
    element("h3", {}, link, " ", runner.on_trial && badge("on trial")),
    details(
      `token ${runner.owner}`,
      runner.version && `version ${runner.version}`,
      runner.policy && `policy ${shortDigest(runner.policy)}`,
    ),
    lag && element("p", { class: `answer ${runner.problem ? "bad" : "warning"}` }, lag),
  );
  const side = element("p", { class: "side" }, badge(runner.alive ? "alive" : "silent"), age(fromSeconds(runner.seen)));
  return element("article", { class: "row", "data-key": keyOf(runner) }, about, side);
}
