// Signing in and out, tabs, links and tokens.
import assert from "node:assert/strict";
import { once } from "node:events";
import http from "node:http";

import { eventually } from "./team.mjs";

/** Serves the team's server under /gate/, and nothing else. */
async function startProxy(target) {
  const proxy = http.createServer((request, response) => {
    if (!request.url.startsWith("/gate/")) return response.writeHead(404).end();
    const { method, headers } = request;
    const onward = http.request(target + request.url.slice("/gate".length), { method, headers, agent: false });
    onward.on("response", (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers)));
    onward.on("error", () => response.destroy());
    request.pipe(onward);
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  return proxy;
}

/** What the other tabs settle can leave this one's list, which then takes no click for a moment. */
function approveIn(tab, id, person) {
  let isSent = false;
  tab.on("request", (request) => (isSent ||= request.url().endsWith(`${id}/answer`)));
  return eventually(async () => {
    if (isSent) return true;
    const approve = person.button("Approve", person.card(id, tab));
    return approve.click({ timeout: 3_000 }).catch(() => false);
  });
}

export default {
  async "six tabs all work, and sign in and out together"({ team, person, page }) {
    const tabs = [page];
    while (tabs.length < 6) tabs.push(await person.context.newPage());
    const inEach = (step) => Promise.all(tabs.map(step));
    await Promise.all(tabs.slice(1).map((tab) => tab.goto(team.pageUrl)));
    await inEach((tab) => tab.getByLabel("Token").waitFor());
    await person.signIn("ann");
    await inEach((tab) => tab.getByText("Nothing is waiting.").waitFor());

    const ids = await team.askMany(6);
    await inEach((tab) => tab.waitForFunction(() => document.title === "(6) callgate"));
    await inEach((tab, at) => approveIn(tab, ids[at], person));
    await inEach((tab) => tab.waitForFunction(() => document.title === "callgate"));
    assert.deepEqual(await team.statuses(ids), Array(6).fill("approved"));

    await person.goTo("Ledger", tabs[1]);
    await tabs[1].getByRole("article").first().waitFor();
    await person.button("Sign out").click();
    await inEach((tab) => tab.getByLabel("Token").waitFor());
    assert.deepEqual(await inEach((tab) => tab.getByRole("article").count()), Array(6).fill(0));
    assert.equal(await page.evaluate(() => localStorage.length), 0);
  },

  async "a request's link survives signing in, behind a path prefix"({ team, person, page }) {
    const id = await team.ask();
    const proxy = await startProxy(team.pageUrl);
    await page.goto(`http://127.0.0.1:${proxy.address().port}/gate/#request/${id}`);
    await page.getByLabel("Token").fill("wrong");
    await page.keyboard.press("Enter");
    await page.getByText("The server does not know that token").waitFor();
    await person.look("sign-in");
    await person.signIn("ci");
    await page.getByText("A runner's token cannot use the inbox.").waitFor();
    await person.signIn("ann");
    await person.clickOn(id, "Approve");
    await page.getByText("Holds until").waitFor();
    await page.locator(".entry", { hasText: "Approved by ann" }).waitFor();
    await person.look("request");

    await person.button("Revoke…").click();
    await person.confirm("Revoke");
    await person.card(id).getByText("Revoked by ann.").waitFor();
    proxy.close();
  },

  async "an admin makes a token, whose link signs in until it is revoked"({ team, person, page }) {
    await person.open("#tokens", "ops");
    await page.getByLabel("Name").fill("guest");
    await page.getByLabel("Groups").fill("security, release");
    await person.button("Make a token").click();
    const token = await page.locator(".secret pre").textContent();
    const row = page.getByRole("article").filter({ hasText: "guest" });
    assert.match(await row.textContent(), /approver.*in (security, release|release, security).*ends/);
    await person.look("tokens");

    await page.goto(`${team.pageUrl}/#token=${token}`);
    await page.getByRole("banner").getByText("guest").waitFor();
    assert.equal(page.url(), `${team.pageUrl}/`);
    assert.equal(await page.getByRole("link", { name: "Tokens" }).count(), 0);
    await team.call("ops", "DELETE", "tokens/guest");
    await page.getByText("Your token has expired or was revoked.").waitFor();

    await team.makeToken("visitor");
    await person.signIn("ops");
    await person.goTo("Tokens");
    const visitor = page.getByRole("article").filter({ hasText: "visitor" });
    await person.button("Revoke…", visitor).click();
    await person.confirm("Revoke");
    await visitor.waitFor({ state: "detached" });
    assert.ok((await team.read("tokens")).every((token) => token.name !== "visitor"));
  },
};
