// Links between the pages. All of a link is after its #, so the pages work behind any path prefix.

import { element } from "./dom.js";

/**
 * A query string with its question mark. Parameters with no value are left out.
 * @param {Record<string, string | number | boolean | null | undefined>} parameters
 */
export function queryString(parameters) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value || value === 0) query.set(name, String(value));
  }
  return query.size > 0 ? `?${query}` : "";
}

/**
 * @param {string} page
 * @param {string | number} argument
 */
export function address(page, argument) {
  return `#${page}/${encodeURIComponent(argument)}`;
}

/**
 * A link to the page of one request, session or version.
 * @param {"request" | "session" | "version"} page
 * @param {string | number} id
 * @param {string | number} label
 */
export function linkTo(page, id, label = id) {
  return element("a", { href: address(page, id) }, label);
}

/**
 * A link to the entries that have one value in a field, if there is a value.
 * @param {"person" | "repository" | "runner" | "rule"} name
 * @param {string | null | undefined} value
 */
export function ledgerLink(name, value) {
  return value && element("a", { href: `#ledger${queryString({ [name]: value })}` }, value);
}

/** The parts of `#page/argument?query`. */
export function currentAddress() {
  const [path = "", ...query] = location.hash.slice(1).split("?");
  const [page = "", ...argument] = path.split("/");
  return { page, argument: decoded(argument.join("/")), query: new URLSearchParams(query.join("?")) };
}

/** @param {string} text */
function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    // It was typed by hand, with a bare percent sign.
    return text;
  }
}
