// One session: who runs it, what it has cost, what it has left to do, and its entries.
/** @import { Request, Session, View } from "./types.js" */

import { find } from "./api.js";
import { element, fill } from "./dom.js";
import { entryFeed, verdictChoice } from "./entry-list.js";
import { bindFilters, searchForm, showLive } from "./filters.js";
import { compact, fromSeconds, moment } from "./format.js";
import { callInBrief } from "./grants.js";
import { ledgerLink, linkTo } from "./links.js";
import { follow } from "./live.js";
import { patch } from "./patch.js";
import { onPending } from "./pending.js";
import { costOf, progressOf, todosOf } from "./sessions.js";
import { age, blank, facts, field, figures, heading, hint } from "./widgets.js";

const TODO_MARKS = new Map([
  ["completed", "☑"],
  ["in_progress", "▶"],
  ["cancelled", "✕"],
]);

/** @param {View} view */
export function sessionPage(view) {
  const { root, argument: id, signal } = view;
  const summary = element("div");
  const waiting = element("div");
  const entries = element("div");
  const form = searchForm(
    field("Words", element("input", { name: "q", type: "search" })),
    field("Verdict", verdictChoice()),
    element("button", {}, "Search"),
  );
  fill(root, heading(`Session ${id}`), summary, waiting, element("h2", {}, "In the ledger"), form, entries);

  follow(signal, 2, async () => {
    /** @type {Session | null} */
    const session = await find(`sessions/${encodeURIComponent(id)}`);
    patch(summary, ...(session ? summaryOf(session) : [hint("No runner has reported this session yet.")]));
  });
  onPending(signal, (requests) => {
    patch(waiting, ...requests.filter((request) => request.session === id).map(waitingRow));
  });
  bindFilters(form, view, (filters, searchSignal) => {
    showLive(entries, entryFeed({ ...filters, session: id }, blank("No such entry.")), searchSignal);
  });
}

/** @param {Session} session */
function summaryOf(session) {
  const totals = figures({
    Cost: costOf(session),
    Calls: session.calls.toLocaleString("en"),
    Tokens: compact(session.tokens),
    "Last active": age(fromSeconds(session.updated)),
  });
  const about = facts({
    Agent: session.agent,
    Person: ledgerLink("person", session.person),
    Repository: ledgerLink("repository", session.repository),
    Folder: session.project !== session.repository && session.project,
    Runner: ledgerLink("runner", session.runner),
    Opened: moment(fromSeconds(session.opened)),
  });
  about.classList.add("columns");
  return [totals, element("div", { class: "card" }, about), session.todos.length > 0 && todoCard(session)];
}

/** @param {Session} session */
function todoCard(session) {
  const list = element("ul", { class: "todos" });
  for (const { status, content } of todosOf(session)) {
    list.append(element("li", { "data-status": status }, `${TODO_MARKS.get(status) ?? "☐"} ${content}`));
  }
  return element("div", { class: "card" }, element("h3", {}, progressOf(session)), list);
}

/** @param {Request} request */
function waitingRow(request) {
  const link = linkTo("request", request.id, "Waits for a person");
  return element("p", { class: "callout warning", "data-key": request.id }, link, ": ", callInBrief(request));
}
