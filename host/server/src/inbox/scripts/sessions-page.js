// All sessions, the latest first.
/** @import { Session, View } from "./types.js" */

import { get } from "./api.js";
import { element, fill } from "./dom.js";
import { Feed, PAGE_SIZE } from "./feed.js";
import { bindFilters, searchForm, showLive } from "./filters.js";
import { compact, count, fromSeconds } from "./format.js";
import { linkTo, queryString } from "./links.js";
import { costOf, progressOf, todosOf } from "./sessions.js";
import { age, blank, details, field, heading } from "./widgets.js";

/** @param {View} view */
export function sessionsPage(view) {
  const results = element("div");
  const form = searchForm(
    field("Person", element("input", { name: "person" })),
    field("Repository", element("input", { name: "repository" })),
    field("Runner", element("input", { name: "runner" })),
    element("button", { class: "primary" }, "Search"),
  );
  fill(view.root, heading("Sessions"), form, results);
  bindFilters(form, view, (filters, signal) => showLive(results, sessionFeed(filters), signal));
}

/**
 * @param {Record<string, string>} filters
 * @returns {Feed<Session>}
 */
function sessionFeed(filters) {
  const isFiltered = Object.values(filters).some(Boolean);
  return new Feed({
    page: (last) => {
      const query = queryString({ ...filters, limit: PAGE_SIZE, before: last?.updated, before_id: last?.id });
      return get(`sessions${query}`);
    },
    key: (/** @type {Session} */ session) => session.id,
    recency: (session) => session.updated,
    rows: (sessions) => sessions.map(sessionRow),
    empty: isFiltered ? blank("No session has all of that.", "Names match exactly.") : blank("No session yet."),
  });
}

/** @param {Session} session */
function sessionRow(session) {
  const current = todosOf(session).find((todo) => todo.status === "in_progress");
  const about = element(
    "div",
    {},
    element("h3", {}, linkTo("session", session.id)),
    details(session.agent, session.person, session.repository || session.project, session.runner),
    details(count(session.calls, "call"), `${compact(session.tokens)} tokens`, progressOf(session), current?.content),
  );
  const cost = element("strong", {}, costOf(session));
  const side = element("p", { class: "side" }, cost, age(fromSeconds(session.updated)));
  return element("article", { class: "row", "data-key": session.id }, about, side);
}
