// A search form whose values are in the page's link, so that a search can be sent to someone, and gone back to.

import { element } from "./dom.js";
import { queryString } from "./links.js";
import { follow } from "./live.js";

/**
 * Fills a form in from the link. Searches now, and whenever the form is sent.
 * @param {HTMLFormElement} form
 * @param {{ query: URLSearchParams, signal: AbortSignal }} view
 * @param {(values: Record<string, string>, signal: AbortSignal) => void} search Its signal ends with the next search.
 */
export function bindFilters(form, view, search) {
  const controls = [...form.querySelectorAll("input"), ...form.querySelectorAll("select")];
  const values = () => Object.fromEntries(controls.map((control) => [control.name, control.value.trim()]));
  let latest = new AbortController();

  function searchAgain() {
    latest.abort();
    latest = new AbortController();
    search(values(), latest.signal);
  }

  for (const control of controls) {
    control.value = view.query.get(control.name) ?? control.value;
    const fold = control.closest("details");
    if (fold && control.value) fold.open = true;
    if (control instanceof HTMLSelectElement) control.addEventListener("change", () => form.requestSubmit());
  }
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const [page] = location.hash.split("?");
    const link = page + queryString(values());
    if (link !== location.hash) history.pushState(null, "", link);
    searchAgain();
  });
  view.signal.addEventListener("abort", () => latest.abort());
  searchAgain();
}

/** @param {HTMLElement[]} fields */
export function searchForm(...fields) {
  return element("form", { class: "filters", role: "search" }, ...fields);
}

/**
 * Shows a feed in place of the last one, and keeps it up to date.
 * @param {HTMLElement} place
 * @param {{ node: HTMLElement, refresh: () => Promise<void> }} feed
 * @param {AbortSignal} signal
 */
export function showLive(place, feed, signal) {
  follow(signal, 2, async () => {
    await feed.refresh();
    // The last one stays until now, so that the page does not shrink and lose its place.
    if (!signal.aborted && !feed.node.isConnected) place.replaceChildren(feed.node);
  });
}
