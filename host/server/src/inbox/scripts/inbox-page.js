// The requests that wait. New ones join at the end, and one that is settled keeps its place, with its outcome shown,
// until taking it away can move nothing that a person may be aiming at.
/** @import { Request, View } from "./types.js" */

import { Card } from "./card.js";
import { element, fill } from "./dom.js";
import { focusNext, keysHint, listenForKeys } from "./keys.js";
import { onPending } from "./pending.js";
import { action, blank, heading } from "./widgets.js";

/** An outcome can be read for at least so long. */
const OUTCOME_MS = 5_000;

/** @param {View} view */
export function inboxPage({ root, signal }) {
  /** @type {Map<string, Card>} */
  const cards = new Map();
  const allCards = () => [...cards.values()];
  const list = element("div", { class: "requests" });
  const nothing = blank("Nothing is waiting.", "A call that needs a person shows up here within a second or two.");
  const clear = action("Clear settled", () => remove(allCards().filter(isSettled)));
  nothing.hidden = true;
  clear.disabled = true;

  /** @param {Request[]} requests */
  function show(requests) {
    const waiting = new Set(requests.map((request) => request.id));
    for (const [id, card] of cards) {
      if (card.state === "waiting" && !waiting.has(id)) card.settleAsGone();
    }
    remove(safeToRemove(list, allCards()));
    for (const request of requests) {
      const card = cards.get(request.id) ?? add(request);
      card.update(request);
    }
    showRest();
  }

  /** @param {Request} request */
  function add(request) {
    const card = new Card(request, { mayFold: true });
    card.onDecidedByKey = () => focusNext(card, allCards());
    cards.set(request.id, card);
    list.append(card.node);
    return card;
  }

  /** @param {Card[]} leaving */
  function remove(leaving) {
    for (const card of leaving) {
      cards.delete(card.id);
      card.node.remove();
    }
    showRest();
  }

  function showRest() {
    nothing.hidden = cards.size > 0;
    clear.disabled = !allCards().some(isSettled);
  }

  fill(root, heading("Inbox", keysHint(), clear), list, nothing);
  listenForKeys(signal, allCards);
  onPending(signal, show);
}

/**
 * The settled cards that can go without moving an open request that is on the screen, or what is under the pointer.
 * @param {HTMLElement} list
 * @param {Card[]} cards
 */
function safeToRemove(list, cards) {
  if (!cards.some(isSettled)) return [];
  const isWriting = document.activeElement?.matches("input") || document.querySelector("dialog");
  // On a touch screen, what was tapped last counts as hovered over for ever.
  const isPointedAt = matchMedia("(hover: hover)").matches && list.matches(":hover");
  if (isWriting || isPointedAt) return [];
  const lastInView = document.hidden ? -1 : cards.findLastIndex((card) => !isSettled(card) && isOnScreen(card.node));
  // A page that gets shorter can scroll back, and so move what is above the gap too.
  if (lastInView >= 0 && scrollY > 0) return [];
  const below = cards.slice(lastInView + 1);
  return below.filter((card) => isSettled(card) && performance.now() - card.settledAt > OUTCOME_MS);
}

/** @param {Card} card */
function isSettled(card) {
  return card.state === "settled";
}

/** @param {HTMLElement} node */
function isOnScreen(node) {
  const { top, bottom } = node.getBoundingClientRect();
  return bottom > 0 && top < innerHeight;
}
