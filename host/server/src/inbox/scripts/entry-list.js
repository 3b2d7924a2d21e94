// Entries of the ledger as rows, under a heading for each day.
/** @import { Entry } from "./entry.js" */
/** @import { Row } from "./types.js" */

import { get } from "./api.js";
import { element, fill } from "./dom.js";
import { readEntry } from "./entry.js";
import { Feed, PAGE_SIZE } from "./feed.js";
import { count, day, dollars, moment, timeOfDay } from "./format.js";
import { ledgerLink, linkTo, queryString } from "./links.js";
import { listing } from "./listing.js";
import { describeAnswer } from "./requests.js";
import { badge, choice, details, toneOf } from "./widgets.js";

const SUBJECT_CHARACTERS = 300;
const ANSWER_KINDS = ["approval", "prompt"];

/**
 * @param {Record<string, string>} filters As GET /v1/ledger takes them.
 * @param {HTMLElement} empty
 * @returns {Feed<Row>}
 */
export function entryFeed(filters, empty) {
  return new Feed({
    page: (last) => get(`ledger${queryString({ ...filters, limit: PAGE_SIZE, before: last?.id })}`),
    key: (/** @type {Row} */ row) => row.id,
    recency: (row) => row.id,
    rows: rowsByDay,
    empty,
  });
}

export function verdictChoice() {
  return choice("verdict", [
    ["", "Any"],
    ["deny", "Denied"],
    ["ask", "Asked"],
    ["pass", "Passed"],
    ["allow", "Allowed"],
  ]);
}

/**
 * Entries are in the order of their arrival, so a day can come twice.
 * @param {Row[]} rows
 */
function rowsByDay(rows) {
  const shown = [];
  let lastDay = "";
  for (const row of rows) {
    const entry = readEntry(row);
    const itsDay = entry.time ? day(entry.time) : "Undated";
    if (itsDay !== lastDay) shown.push(element("h3", { class: "day", "data-key": `day of ${row.id}` }, itsDay));
    lastDay = itsDay;
    shown.push(entryRow(row, entry));
  }
  return shown;
}

/**
 * @param {Row} row
 * @param {Entry} entry
 */
function entryRow(row, entry) {
  const isAnswer = ANSWER_KINDS.includes(entry.kind);
  const word = entry.verdict || (isAnswer && entry.status) || entry.kind;
  const about = element(
    "div",
    {},
    element("p", { class: "subject" }, ...headline(entry)),
    answerLine(row, entry),
    entry.verdict !== "allow" && entry.reason && element("p", { class: "hint" }, entry.reason),
    details(
      ledgerLink("person", entry.person),
      ledgerLink("repository", entry.repository),
      entry.session && linkTo("session", entry.session),
      entry.agent,
      entry.kind !== "approval" && row.runner,
      entry.rule && `rule ${entry.rule}`,
      entry.request && linkTo("request", entry.request, `request ${entry.request}`),
      element("button", { class: "link", onclick: () => showWhole(row) }, "JSON"),
    ),
  );
  const time = element("time", { title: entry.time ? moment(entry.time) : "" }, entry.time && timeOfDay(entry.time));
  return element("article", { class: "entry", "data-key": row.id }, time, badge(word), about);
}

/** @param {Entry} entry */
function headline(entry) {
  if (entry.tool || entry.subject) {
    const isCut = entry.subject.length > SUBJECT_CHARACTERS;
    const subject = isCut ? `${entry.subject.slice(0, SUBJECT_CHARACTERS)}…` : entry.subject;
    return [element("strong", {}, entry.tool), " ", element("code", {}, subject)];
  }
  const parts = [
    entry.name,
    entry.version && `version ${entry.version}`,
    entry.tokens !== null && count(entry.tokens, "token"),
    entry.usd !== null && dollars(entry.usd),
    entry.todos !== null && count(entry.todos, "todo"),
  ];
  return [parts.filter(Boolean).join(", ")];
}

/**
 * Who decided or did it, if the entry says.
 * @param {Row} row
 * @param {Entry} entry
 */
function answerLine(row, entry) {
  const ownStatus = entry.status || (entry.by && "decided");
  const answer = row.answer ?? (ownStatus ? { ...entry, status: ownStatus } : null);
  if (!answer) return null;
  const where = entry.kind === "prompt" && " at the agent's own prompt";
  const note = entry.note && element("q", {}, entry.note);
  return element("p", { class: `answer ${toneOf(answer.status)}` }, describeAnswer(answer), where, note && ": ", note);
}

/** @param {Row} row */
function showWhole(row) {
  const dialog = element("dialog", { class: "wide", "aria-label": "The whole entry" });
  dialog.addEventListener("close", () => dialog.remove());
  const close = element("button", { onclick: () => dialog.close() }, "Close");
  const top = element("div", { class: "heading" }, element("h2", {}, `Entry ${row.id}, from ${row.owner}`), close);
  fill(dialog, top, listing(JSON.stringify(row.entry, null, 2)));
  document.body.append(dialog);
  dialog.showModal();
}
