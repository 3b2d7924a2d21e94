import type { Offset } from "./engine/interfaces/callgate-policy-accounting.js";

const DAY = 86_400_000;
/** No zone changes its offset, and changes it back, in less than this. */
const STEP = 6 * DAY;
/** Earlier times get the offset of the present. */
const EARLIEST = Date.UTC(2000, 0);

const offsetAt = (time: number): number => Math.round(-60 * new Date(time).getTimezoneOffset());
const from = (time: number): Offset => ({ since: BigInt(time), seconds: offsetAt(time) });

/** The first millisecond with another offset than `before` has. `after` has one. */
function change(before: number, after: number): number {
  while (after - before > 1) {
    const middle = Math.floor((before + after) / 2);
    if (offsetAt(middle) === offsetAt(before)) {
      before = middle;
    } else {
      after = middle;
    }
  }
  return after;
}

/** The offsets of this machine's time zone. */
export function offsets(): Offset[] {
  const found = [from(EARLIEST)];
  const end = Date.now() + 5 * 365 * DAY;
  for (let start = EARLIEST; start < end; start += STEP) {
    if (offsetAt(start + STEP) !== offsetAt(start)) {
      found.push(from(change(start, start + STEP)));
    }
  }
  return found;
}
