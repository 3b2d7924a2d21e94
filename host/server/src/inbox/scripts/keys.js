// Choosing and deciding requests from the keyboard.
/** @import { Card } from "./card.js" */
/** @import { Answer } from "./types.js" */

import { element } from "./dom.js";
import { hold, holdAll } from "./steady.js";

/** @type {Record<string, Answer | undefined>} */
const ANSWERS = { a: "approve", s: "skip", d: "deny" };
/** A card that shows less of itself than this, or only under the top bar, cannot be told from another. */
const MARGIN_PIXELS = 100;

/**
 * @param {AbortSignal} signal
 * @param {() => Card[]} currentCards In the order of the page.
 */
export function listenForKeys(signal, currentCards) {
  addEventListener("keydown", (event) => isShortcut(event) && act(event, currentCards()), { signal });
}

export function keysHint() {
  /** @param {string} name */
  const key = (name) => element("kbd", {}, name);
  const parts = [key("j"), key("k"), " choose ", key("a"), " approve ", key("s"), " skip ", key("d"), " deny"];
  return element("p", { class: "hint keys" }, ...parts);
}

/** @param {Card} card */
export function isInSight(card) {
  const { top, bottom } = card.node.getBoundingClientRect();
  return bottom > MARGIN_PIXELS && top < innerHeight - MARGIN_PIXELS;
}

/**
 * Moves on from a card that a key has decided. The next is held, so that a doubled key does not decide it too.
 * @param {Card} decided
 * @param {Card[]} cards
 */
export function focusNext(decided, cards) {
  const place = cards.indexOf(decided);
  const next = cards.slice(place + 1).find(isWaiting) ?? cards.slice(0, place).findLast(isWaiting);
  if (!next) return;
  choose(next);
  hold(next.node);
}

/** @param {KeyboardEvent} event */
function isShortcut(event) {
  const isTyping = event.target instanceof Element && event.target.matches("input, select, textarea");
  const hasModifier = event.ctrlKey || event.metaKey || event.altKey;
  return !isTyping && !hasModifier && !document.querySelector("dialog");
}

/**
 * @param {KeyboardEvent} event
 * @param {Card[]} cards
 */
function act(event, cards) {
  const chosen = cards.find((card) => card.node.contains(document.activeElement));
  const answer = ANSWERS[event.key];
  if (event.key === "j" || event.key === "k") {
    step(chosen, event.key === "j" ? cards : cards.toReversed());
  } else if (answer && chosen && isInSight(chosen)) {
    chosen.press(answer, event);
  } else if (answer && chosen) {
    choose(chosen);
  }
}

/**
 * @param {Card | undefined} chosen
 * @param {Card[]} cards In the direction of the step.
 */
function step(chosen, cards) {
  const start = chosen ? cards.indexOf(chosen) + 1 : Math.max(cards.findIndex(isInSight), 0);
  const ahead = cards.slice(start);
  const next = ahead.find(isWaiting);
  if (!next) return;
  choose(next);
  // The one that was passed over may have been waiting a moment ago, and be the one that was meant.
  if (next !== ahead[0]) hold(next.node);
}

/** @param {Card} card */
function choose(card) {
  const scrolledBefore = scrollY;
  card.node.focus({ preventScroll: true });
  card.node.scrollIntoView({ block: "nearest" });
  if (scrollY !== scrolledBefore) holdAll();
}

/** @param {Card} card */
function isWaiting(card) {
  return card.state === "waiting";
}
