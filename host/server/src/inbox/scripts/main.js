// Starts the inbox, and starts it afresh whenever a tab signs in or out.
/** @import { Holder } from "./types.js" */

import { get } from "./api.js";
import { byId, fill } from "./dom.js";
import { fromSeconds, moment } from "./format.js";
import { follow } from "./live.js";
import { reportFailure } from "./notices.js";
import { followPending, onPending } from "./pending.js";
import { closePage, showPage } from "./router.js";
import { showSignIn, signIn, takeTokenFromLink } from "./sign-in.js";
import { forgetToken, onTokenChange, storedToken } from "./token.js";

let visit = new AbortController();
/** @type {Holder | null} */
let me = null;

/** @param {string} why What has signed the person out, if anything has. */
function start(why) {
  visit.abort();
  visit = new AbortController();
  closePage();
  showHolder(null);
  showCount(0);
  if (storedToken()) {
    enter(visit.signal);
  } else {
    sessionStorage.clear();
    showSignIn(byId("main"), why);
  }
}

/**
 * Asks whose token it is until the server answers, and then shows the pages.
 * @param {AbortSignal} signal
 */
function enter(signal) {
  const asking = new AbortController();
  signal.addEventListener("abort", () => asking.abort());
  follow(asking.signal, 1, async () => {
    /** @type {Holder} */
    const holder = await get("me");
    if (signal.aborted) return;
    asking.abort();
    showHolder(holder);
    followPending(signal);
    onPending(signal, (requests) => showCount(requests.length));
    showPage(holder);
  });
}

/** @param {Holder | null} holder */
function showHolder(holder) {
  me = holder;
  byId("menu").hidden = !holder;
  byId("account").hidden = !holder;
  byId("tokens-link").hidden = holder?.role !== "admin";
  fill(byId("holder"), holder?.name);
  byId("holder").title = holder?.expires ? `Your token expires on ${moment(fromSeconds(holder.expires))}` : "";
}

/** @param {number} waiting */
function showCount(waiting) {
  fill(byId("count"), waiting > 0 && waiting);
  document.title = waiting > 0 ? `(${waiting}) callgate` : "callgate";
}

function followLink() {
  const token = takeTokenFromLink();
  if (token) signIn(token).catch(reportFailure);
  if (me) showPage(me);
}

byId("sign-out").addEventListener("click", () => forgetToken());
addEventListener("hashchange", followLink);
onTokenChange(start);
start("");
followLink();
