// A click or a key counts only for a request that has stood still long enough to be the one that was meant.
//
// The inbox avoids moving requests at all. This is for what remains: an arrival, a card that is unfolded, a cleared
// list, a resized window, a closed dialog. It measures where the cards are, so it need not know the cause.

/** Longer than a double click. */
export const PAUSE_MS = 600;

/**
 * @typedef {object} Watch
 * @property {DOMRect} place On the page, so that a person's own scrolling is no movement.
 * @property {number} movedAt
 * @property {number} timer
 * @property {(isSteady: boolean) => void} onChange
 */

/** @type {Map<Element, Watch>} */
const watches = new Map();
const resizes = new ResizeObserver(measure);
let pageHeight = 0;
/** @type {PointerEvent | null} */
let lastPress = null;

resizes.observe(document.body);
addEventListener("resize", holdAll);
document.addEventListener("visibilitychange", holdAll);
addEventListener("pointerdown", (event) => (lastPress = event), { capture: true });

/**
 * Watches an element, which is about to be shown, for as long as it is on the page.
 * @param {Element} card
 * @param {Watch["onChange"]} onChange
 */
export function watch(card, onChange) {
  watches.set(card, { place: new DOMRect(), movedAt: 0, timer: 0, onChange });
  resizes.observe(card);
  hold(card);
}

/**
 * Starts a card's pause afresh.
 * @param {Element} card
 */
export function hold(card) {
  const watch = watches.get(card);
  if (!watch) return;
  watch.movedAt = performance.now();
  watch.onChange(false);
  clearTimeout(watch.timer);
  watch.timer = setTimeout(() => watch.onChange(true), PAUSE_MS);
}

export function holdAll() {
  for (const card of watches.keys()) hold(card);
}

/**
 * Whether the card had stood still when the person acted.
 * @param {Element} card
 * @param {UIEvent} event
 */
export function wasSteady(card, event) {
  measure();
  const watch = watches.get(card);
  return watch !== undefined && isDeliberate(event, watch.movedAt);
}

/**
 * Whether a click or a key began a full pause after something was shown, and is no repeat of an earlier one.
 * The event's own time counts, since a busy page hears of it late.
 * @param {UIEvent} event
 * @param {number} shownAt
 */
export function isDeliberate(event, shownAt) {
  const isRepeat = event instanceof KeyboardEvent ? event.repeat : event.detail > 1;
  const beginning = !isByKey(event) && lastPress?.target === event.target ? lastPress : event;
  return !isRepeat && beginning.timeStamp - shownAt >= PAUSE_MS;
}

/**
 * A button that is pressed with a key gets a click whose count is zero.
 * @param {UIEvent} event
 */
export function isByKey(event) {
  return event.detail === 0;
}

function measure() {
  // A page that gets too short scrolls back to its new end, which moves every card on the screen.
  const { scrollHeight } = document.documentElement;
  const mayHaveScrolled = scrollHeight < pageHeight && scrollY + innerHeight >= scrollHeight - 1;
  pageHeight = scrollHeight;
  const moved = [];
  for (const [card, watch] of watches) {
    if (!card.isConnected) {
      watches.delete(card);
      resizes.unobserve(card);
      continue;
    }
    const place = card.getBoundingClientRect();
    place.y += scrollY;
    if (mayHaveScrolled || !isSamePlace(place, watch.place)) moved.push(card);
    watch.place = place;
  }
  moved.forEach(hold);
}

/**
 * @param {DOMRect} one
 * @param {DOMRect} other
 */
function isSamePlace(one, other) {
  const shifts = [one.top - other.top, one.bottom - other.bottom, one.left - other.left, one.right - other.right];
  return shifts.every((shift) => Math.abs(shift) < 1);
}
