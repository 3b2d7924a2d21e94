// Shows the page that the link names.
/** @import { Holder, View } from "./types.js" */

import { cancelDialogs } from "./confirm.js";
import { byId, element, fill } from "./dom.js";
import { draftPage } from "./draft-page.js";
import { inboxPage } from "./inbox-page.js";
import { leasesPage } from "./leases-page.js";
import { ledgerPage } from "./ledger-page.js";
import { currentAddress } from "./links.js";
import { clearNotice } from "./notices.js";
import { policyPage } from "./policy-page.js";
import { requestPage } from "./request-page.js";
import { runnersPage } from "./runners-page.js";
import { sessionPage } from "./session-page.js";
import { sessionsPage } from "./sessions-page.js";
import { spendPage } from "./spend-page.js";
import { tokensPage } from "./tokens-page.js";
import { uploadPage } from "./upload-page.js";
import { versionPage } from "./version-page.js";
import { blank } from "./widgets.js";

/**
 * @typedef {object} Page
 * @property {string} name As in the link.
 * @property {(view: View) => void} show
 * @property {string} [under] Its item of the menu, if it has none of its own.
 * @property {boolean} [needsArgument]
 * @property {boolean} [isForAdmins]
 */

/** @type {Page[]} */
const PAGES = [
  { name: "inbox", show: inboxPage },
  { name: "request", show: requestPage, under: "inbox", needsArgument: true },
  { name: "leases", show: leasesPage },
  { name: "sessions", show: sessionsPage },
  { name: "session", show: sessionPage, under: "sessions", needsArgument: true },
  { name: "ledger", show: ledgerPage },
  { name: "spend", show: spendPage },
  { name: "runners", show: runnersPage },
  { name: "policy", show: policyPage },
  { name: "version", show: versionPage, under: "policy", needsArgument: true },
  { name: "draft", show: draftPage, under: "policy", isForAdmins: true },
  { name: "upload", show: uploadPage, under: "policy", isForAdmins: true },
  { name: "tokens", show: tokensPage, isForAdmins: true },
];

let shown = new AbortController();

/** @param {Holder} me */
export function showPage(me) {
  closePage();
  const { page: name, argument, query } = currentAddress();
  const page = PAGES.find((page) => page.name === (name || "inbox"));
  // Each page gets an element of its own, so a late answer to the last one shows nowhere.
  const root = element("div", { class: "page" });
  fill(byId("main"), root);
  markMenu(page?.under ?? page?.name);
  scrollTo(0, 0);
  if (!page || (page.needsArgument && !argument)) {
    fill(root, blank("There is no such page."));
  } else if (page.isForAdmins && me.role !== "admin") {
    fill(root, blank("This page is for admins."));
  } else {
    page.show({ root, argument, query, me, signal: shown.signal });
  }
}

export function closePage() {
  shown.abort();
  shown = new AbortController();
  cancelDialogs();
  clearNotice();
  fill(byId("main"));
}

/** @param {string | undefined} current */
function markMenu(current) {
  for (const link of byId("menu").querySelectorAll("a")) {
    link.ariaCurrent = link.hash === `#${current}` ? "page" : null;
    if (link.ariaCurrent) link.scrollIntoView({ block: "nearest", inline: "center" });
  }
}
