// Lists, makes and revokes tokens.
/** @import { Token, View } from "./types.js" */

import { get, send, sendJson } from "./api.js";
import { now } from "./clock.js";
import { confirm } from "./confirm.js";
import { element, fill } from "./dom.js";
import { fromSeconds, moment } from "./format.js";
import { listing } from "./listing.js";
import { follow } from "./live.js";
import { notify } from "./notices.js";
import { patch } from "./patch.js";
import { action, badge, choice, details, field, heading, onSubmit } from "./widgets.js";

const DAY_SECONDS = 86_400;

/** @param {View} view */
export function tokensPage({ root, me, signal }) {
  const list = element("div", { class: "rows" });
  const refresh = follow(signal, 5, async () => {
    /** @type {Token[]} */
    const tokens = await get("tokens");
    patch(list, ...tokens.map((token) => tokenRow(token, () => revokeToken(token.name, me.name).then(refresh))));
  });
  fill(root, heading("Tokens"), newTokenForm(refresh), list);
}

/** @param {() => Promise<void>} refresh */
function newTokenForm(refresh) {
  const name = element("input", { required: true, autocapitalize: "off" });
  const groups = element("input", { placeholder: "security, release", autocapitalize: "off" });
  const role = choice("role", [
    ["approver", "approver"],
    ["runner", "runner"],
    ["admin", "admin"],
  ]);
  const days = choice("days", [
    ["90", "In 90 days"],
    ["30", "In 30 days"],
    ["1", "In a day"],
    ["365", "In a year"],
    ["", "Never"],
  ]);
  const fields = [field("Name", name), field("Role", role), field("Groups", groups), field("Expires", days)];
  const submit = element("button", { class: "primary" }, "Make a token");
  const form = element("form", { class: "filters" }, ...fields, submit);
  const made = element("div", { role: "status" });

  onSubmit(form, async () => {
    /** @type {Token & { token: string }} */
    const token = await sendJson("POST", "tokens", {
      name: name.value.trim(),
      role: role.value,
      groups: groups.value.split(/[\s,]+/).filter(Boolean),
      expires_in: days.value ? Number(days.value) * DAY_SECONDS : undefined,
    });
    const advice = element("p", {}, `Copy the token of ${token.name} now. It is not shown again.`);
    fill(made, element("div", { class: "callout good secret" }, advice, listing(token.token)));
    form.reset();
    await refresh();
  });
  return element("div", {}, form, made);
}

/**
 * @param {Token} token
 * @param {() => Promise<void>} revoke
 */
function tokenRow(token, revoke) {
  const end = token.expires === null ? null : fromSeconds(token.expires);
  const hasExpired = end !== null && end <= now();
  const about = element(
    "div",
    {},
    element("h3", {}, token.name, " ", badge(token.role), " ", hasExpired && badge("expired")),
    details(
      token.groups.length > 0 && `in ${token.groups.join(", ")}`,
      `made ${moment(fromSeconds(token.created))}`,
      end ? `ends ${moment(end)}` : "never expires",
    ),
  );
  return element("article", { class: "row", "data-key": token.name }, about, action("Revoke…", revoke, "danger"));
}

/**
 * @param {string} name
 * @param {string} ownName
 */
async function revokeToken(name, ownName) {
  const effect = name === ownName ? "It is your own, so you will be signed out." : "It stops working within seconds.";
  const question = { title: `Revoke the token ${name}?`, body: [element("p", {}, effect)], verb: "Revoke" };
  if (!(await confirm({ ...question, look: "danger" }))) return;
  await send("DELETE", `tokens/${encodeURIComponent(name)}`);
  notify(`The token ${name} is revoked.`);
}
