// Keeps a page up to date by asking again and again.

import { setOutage } from "./notices.js";

/** A hidden tab asks so many times less often. */
const HIDDEN_SLOWDOWN = 10;

/**
 * Does some work now, and again after each pause, until the signal ends. Two rounds never overlap, so an older answer
 * cannot replace a newer one.
 * @param {AbortSignal} signal
 * @param {number} pauseSeconds
 * @param {() => Promise<void>} work
 * @returns {() => Promise<void>} Does a round without waiting for the pause.
 */
export function follow(signal, pauseSeconds, work) {
  let timer = 0;
  let latest = Promise.resolve();

  async function round() {
    clearTimeout(timer);
    if (signal.aborted) return;
    try {
      await work();
      setOutage(work, null);
    } catch (error) {
      if (!signal.aborted) setOutage(work, error);
    }
    timer = setTimeout(refresh, 1000 * pauseSeconds * (document.hidden ? HIDDEN_SLOWDOWN : 1));
  }

  function refresh() {
    latest = latest.then(round);
    return latest;
  }

  document.addEventListener("visibilitychange", () => document.hidden || refresh(), { signal });
  signal.addEventListener("abort", () => setOutage(work, null));
  refresh();
  return refresh;
}
