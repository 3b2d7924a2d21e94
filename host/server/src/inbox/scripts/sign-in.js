// Signing in. The page's link is left alone, so it leads where it was meant to afterwards.
/** @import { Holder } from "./types.js" */

import { isRefusal, send } from "./api.js";
import { element, fill } from "./dom.js";
import { explain } from "./notices.js";
import { storeToken } from "./token.js";
import { field, hint, onSubmit } from "./widgets.js";

const TOKEN_LINK = "#token=";
const UNKNOWN_TOKEN = "The server does not know that token, or it has expired.";

/**
 * @param {HTMLElement} root
 * @param {string} why What has signed the person out.
 */
export function showSignIn(root, why) {
  const token = element("input", { type: "password", autocomplete: "current-password", required: true });
  const problem = element("p", { class: "callout bad problem", role: "alert" }, why);
  const form = element(
    "form",
    { class: "card stack sign-in" },
    element("h1", {}, "Sign in"),
    field("Token", token),
    problem,
    element("button", { class: "primary" }, "Sign in"),
    hint("An admin makes one under Tokens, or with ", element("code", {}, "callgate token add NAME --role approver")),
  );
  onSubmit(form, () => signIn(token.value).catch((error) => fill(problem, explain(error))));
  fill(root, form);
  token.focus();
}

/**
 * Keeps a token, if it is good for these pages.
 * @param {string} given
 */
export async function signIn(given) {
  const token = given.trim();
  const fitsInHeader = /^[!-~]+$/.test(token);
  if (!fitsInHeader) throw new Error(UNKNOWN_TOKEN);
  const response = await send("GET", "me", { token }).catch((error) => {
    throw isRefusal(error, 401) ? new Error(UNKNOWN_TOKEN) : error;
  });
  /** @type {Holder} */
  const holder = await response.json();
  if (holder.role === "runner") throw new Error("A runner's token cannot use the inbox.");
  storeToken(token);
}

/** The link that `callgate serve` prints has the token after its #, which no request carries. This removes it. */
export function takeTokenFromLink() {
  if (!location.hash.startsWith(TOKEN_LINK)) return null;
  const token = location.hash.slice(TOKEN_LINK.length);
  history.replaceState(null, "", location.pathname);
  return token;
}
