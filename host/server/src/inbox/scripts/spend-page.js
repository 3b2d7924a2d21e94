// What the fleet has spent, by day, person, repository and model. The server counts its days in UTC.
/** @import { NamedSum, Spend, View } from "./types.js" */

import { get } from "./api.js";
import { now } from "./clock.js";
import { element, fill } from "./dom.js";
import { bindFilters, searchForm } from "./filters.js";
import { compact, count, dollars } from "./format.js";
import { queryString } from "./links.js";
import { follow } from "./live.js";
import { patch } from "./patch.js";
import { choice, field, figures, heading, hint } from "./widgets.js";

const DAY_MS = 86_400_000;
const USUAL_DAYS = 14;
/** A chart of more days has no room for a label on each. */
const LABELLED_DAYS = 14;

/** @param {View} view */
export function spendPage(view) {
  const results = element("div");
  const period = choice("days", [
    ["14", "Last 14 days"],
    ["30", "Last 30 days"],
    ["90", "Last 90 days"],
  ]);
  const form = searchForm(field("Period", period));
  fill(view.root, heading("Spend", form), results);
  bindFilters(form, view, ({ days }, signal) => {
    follow(signal, 15, async () => {
      const dates = latestDates(Number(days) || USUAL_DAYS);
      /** @type {Spend} */
      const spend = await get(`spend${queryString({ since: dates[0], until: dates.at(-1) })}`);
      if (!signal.aborted) patch(results, ...report(spend, dates));
    });
  });
}

/**
 * As in 2026-01-31, up to today in UTC.
 * @param {number} length
 */
function latestDates(length) {
  const first = now().getTime() - (length - 1) * DAY_MS;
  return Array.from({ length }, (_, index) => new Date(first + index * DAY_MS).toISOString().slice(0, 10));
}

/**
 * @param {Spend} spend
 * @param {string[]} dates
 */
function report(spend, dates) {
  const { total } = spend;
  const totals = figures({
    Cost: dollars(total.cost_usd),
    "A day": dollars(total.cost_usd / dates.length),
    Tokens: compact(total.total),
    Turns: total.turns.toLocaleString("en"),
  });
  const unpriced = `The cost leaves out ${count(total.unpriced_tokens, "token")} with no price.`;
  const rankings = element(
    "div",
    { class: "rankings" },
    ranking("By person", spend.people, (person) => `#sessions${queryString({ person })}`),
    ranking("By repository", spend.repositories, (repository) => `#sessions${queryString({ repository })}`),
    ranking("By model", spend.models),
  );
  return [totals, hint(total.unpriced_tokens > 0 && unpriced), chart(spend, dates), rankings];
}

/**
 * @param {Spend} spend
 * @param {string[]} dates
 */
function chart(spend, dates) {
  const costs = new Map(spend.days.map((day) => [day.name, day.cost_usd]));
  const highest = Math.max(0, ...costs.values());
  const hasLabels = dates.length <= LABELLED_DAYS;
  const columns = dates.map((date) => {
    const usd = costs.get(date) ?? 0;
    const label = `${date} (${spend.zone}): ${dollars(usd)}`;
    const amount = hasLabels && usd > 0 && element("span", { class: "amount" }, `$${compact(usd)}`);
    const dayOfMonth = hasLabels && element("span", {}, Number(date.slice(-2)));
    return element("li", { title: label, "aria-label": label }, amount, bar(usd, highest), dayOfMonth);
  });
  return element(
    "section",
    { class: "card" },
    element("h3", {}, `By day (${spend.zone})`),
    element("ol", { class: hasLabels ? "chart" : "chart dense" }, ...columns),
    hint(`${dates[0]} to ${dates.at(-1)}. The highest day cost ${dollars(highest)}.`),
  );
}

/**
 * @param {string} title
 * @param {NamedSum[]} sums
 * @param {(name: string) => string} [addressOf]
 */
function ranking(title, sums, addressOf) {
  const ranked = sums.toSorted((one, other) => other.cost_usd - one.cost_usd);
  const rows = ranked.map(({ name, cost_usd, total }) => {
    const label = name && addressOf ? element("a", { href: addressOf(name) }, name) : name || "Unknown";
    const amount = element("strong", { title: count(total, "token") }, dollars(cost_usd));
    return element("li", {}, element("span", {}, label), amount, bar(cost_usd, ranked[0]?.cost_usd ?? 0));
  });
  const list = rows.length > 0 ? element("ol", { class: "ranking" }, ...rows) : hint("Nothing was spent.");
  return element("section", { class: "card", "aria-label": title }, element("h3", {}, title), list);
}

/**
 * @param {number} value
 * @param {number} highest
 */
function bar(value, highest) {
  const made = element("div", { class: "bar" });
  made.style.setProperty("--share", String(highest > 0 ? value / highest : 0));
  return made;
}
