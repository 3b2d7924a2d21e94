// Messages that lie over the page, so they are in sight however far it is scrolled, and move nothing.

import { byId, fill } from "./dom.js";
import { capitalized } from "./format.js";

const SHOWN_MS = 8_000;

/** @type {Map<object, string>} */
const outages = new Map();
let hiding = 0;

/**
 * @param {string} message
 * @param {"good" | "warning" | "bad"} tone
 */
export function notify(message, tone = "good") {
  const notice = byId("notice");
  notice.className = tone;
  fill(notice, message);
  clearTimeout(hiding);
  hiding = setTimeout(clearNotice, SHOWN_MS);
}

export function clearNotice() {
  fill(byId("notice"));
}

/**
 * An error as a sentence.
 * @param {unknown} error
 */
export function explain(error) {
  const message = capitalized(error instanceof Error ? error.message : String(error));
  return message.endsWith(".") ? message : `${message}.`;
}

/** @param {unknown} error */
export function reportFailure(error) {
  notify(explain(error), "bad");
}

/**
 * Says that the page is out of date, until each source that has failed is well again.
 * @param {object} source
 * @param {unknown} error Null once it is well.
 */
export function setOutage(source, error) {
  if (error === null) {
    outages.delete(source);
  } else {
    outages.set(source, `${explain(error)} Trying again…`);
  }
  const [message = ""] = outages.values();
  if (byId("outage").textContent !== message) fill(byId("outage"), message);
}
