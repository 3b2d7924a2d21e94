// One request, and what the ledger has on it. Once the server has let go of the request, the ledger is all there is.
/** @import { Request, Row, View } from "./types.js" */

import { Card } from "./card.js";
import { element, fill } from "./dom.js";
import { readEntry } from "./entry.js";
import { entryFeed } from "./entry-list.js";
import { capitalized, moment } from "./format.js";
import { coverage, revoke } from "./grants.js";
import { listenForKeys } from "./keys.js";
import { ledgerLink, linkTo } from "./links.js";
import { listing } from "./listing.js";
import { follow } from "./live.js";
import { patch } from "./patch.js";
import { describeAnswer, findRequest, hasExpired } from "./requests.js";
import { action, blank, facts, heading, hint, toneOf } from "./widgets.js";

/** @param {View} view */
export function requestPage({ root, argument: id, signal }) {
  const top = element("div");
  const terms = element("div");
  const entries = entryFeed({ request: id }, blank("The ledger has nothing on it yet."));
  /** @type {Card | null} */
  let card = null;

  /** @param {Request} request */
  function showCard(request) {
    if (!card) {
      card = new Card(request, { mayFold: false });
      fill(top, card.node);
    }
    card.update(request);
    const isOver = request.status !== "pending" || hasExpired(request);
    if (isOver && (card.state === "waiting" || request.status === "revoked")) card.settle(request);
  }

  const refresh = follow(signal, 1, async () => {
    const [request] = await Promise.all([findRequest(id), entries.refresh()]);
    if (request) {
      showCard(request);
    } else if (!card) {
      patch(top, fromLedger(entries.items));
    } else if (card.state === "waiting") {
      card.settle(null);
    }
    patch(terms, request && termsOf(request, refresh));
  });

  fill(root, heading(`Request ${id}`), top, terms, element("h2", {}, "In the ledger"), entries.node);
  listenForKeys(signal, () => (card ? [card] : []));
}

/**
 * @param {Request} request
 * @param {() => Promise<void>} refresh
 */
function termsOf(request, refresh) {
  const isDecided = request.status !== "pending";
  const holds = isDecided && request.status !== "revoked" && !hasExpired(request);
  const end = moment(new Date(request.expires_at));
  const list = facts({
    Asked: moment(new Date(request.created_at)),
    Expires: !isDecided && end,
    Decided: request.decided_at && moment(new Date(request.decided_at)),
    Note: request.note,
    Covers: holds && `${capitalized(coverage(request, request.extent))}, within ${request.scope}`,
    "Holds until": holds && end,
  });
  const button = holds && action("Revoke…", () => revoke(request).then(refresh), "danger");
  return element("div", { class: "card" }, list, button);
}

/** @param {Row[]} rows The latest first. */
function fromLedger(rows) {
  const entries = rows.map(readEntry);
  const answer = entries.find((entry) => entry.kind === "approval");
  const asked = entries.findLast((entry) => entry.kind === "decision") ?? answer;
  if (!asked) return blank("There is no such request.", "If it has expired, its runner has yet to send its ledger.");
  const outcome = answer ? `${describeAnswer(answer)}.` : "It expired with no answer.";
  return element(
    "article",
    { class: "card" },
    element("h2", {}, `${asked.agent || "An agent"} wanted ${asked.tool || "a tool"}`),
    element("p", { class: "reason" }, asked.rule && element("code", {}, asked.rule), asked.reason),
    asked.subject && listing(asked.subject),
    facts({
      Person: ledgerLink("person", asked.person),
      Repository: ledgerLink("repository", asked.repository),
      Session: asked.session && linkTo("session", asked.session),
      Decided: answer?.time && moment(answer.time),
      Note: answer?.note,
    }),
    element("p", { class: `callout ${toneOf(answer?.status ?? "")}` }, outcome),
    hint("The request is over, so this is from the ledger, which masks secrets and keeps no file's content."),
  );
}
