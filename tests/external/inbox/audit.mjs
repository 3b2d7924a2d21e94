// Looking things up afterwards.
import assert from "node:assert/strict";

import { eventually } from "./team.mjs";

function decision(command, fields) {
  const call = { tool: "Bash", args: { command } };
  return { kind: "decision", verdict: "allow", rule: "everyday", agent: "claude", call, ...fields };
}

/** Sends the search form, and waits for the list to be these commands. */
async function finds(person, commands) {
  await person.button("Search").click();
  const subjects = person.page.locator(".entry .subject code");
  await eventually(async () => String(await subjects.allTextContents()) === String(commands));
}

export default {
  async "who approved a push, and a session's denials, are shown and found"({ team, person, page }) {
    const session = "audit/2026 #1?";
    const run = (command) => [session, "Bash", { command }];
    await team.answer(await team.hold(...run("git push origin hotfix")), "approve");
    assert.equal(await team.hook(...run("git push origin hotfix")), null);
    await team.answer(await team.hold(...run("npm publish")), "deny");
    assert.ok(await team.hook(...run("rm -rf /")));
    await team.run(["sync"]);
    await team.record([{ kind: "prompt", session, status: "denied", by: "person", tool: "WebFetch" }]);
    const rows = page.locator(".entry");

    // The call that was held, the answer, and the call that then ran.
    await eventually(async () => (await team.read("ledger?q=push+hotfix")).length === 3);
    await person.open("#ledger?q=push+hotfix");
    await rows.nth(2).waitFor();
    for (const text of await rows.allTextContents()) assert.match(text, /git push origin hotfix.*Approved by bob/);
    await person.look("ledger");

    await rows.first().getByRole("link", { name: session }).click();
    await page.getByRole("heading", { name: `Session ${session}` }).waitFor();
    assert.equal(new URL(page.url()).hash, "#session/audit%2F2026%20%231%3F");
    await page.getByLabel("Verdict").selectOption("deny");
    await page.reload();
    await rows.nth(2).waitFor();
    const denials = (await rows.allTextContents()).join("\n");
    assert.match(denials, /denyBash rm -rf \//);
    assert.match(denials, /deniedBash npm publishDenied by bob/);
    assert.match(denials, /WebFetch.*Denied by person at the agent's own prompt/);
    assert.doesNotMatch(denials, /git push/);
    await person.look("denials");
  },

  async "the ledger is searched by person, repository and day, and names each day's zone"({ team, person, page }) {
    await team.record([
      decision("make one", { person: "dana", repository: "acme/api", time: "2026-03-01T14:30:00Z" }),
      decision("make two", { person: "dana", repository: "acme/web", time: "2026-03-01T15:30:00Z" }),
      decision("make three", { person: "eli", repository: "acme/web", time: "2026-03-02T15:30:00Z" }),
    ]);
    await person.open("#ledger");
    await page.getByLabel("Person").fill("dana");
    await finds(person, ["make two", "make one"]);
    const days = await page.locator(".day").allTextContents();
    assert.match(days.join(), /^Monday,? 2 March 2026 \(Asia\/Tokyo\),Sunday,? 1 March 2026 \(Asia\/Tokyo\)$/);
    assert.deepEqual(await page.locator(".entry time").allTextContents(), ["00:30:00", "23:30:00"]);

    await page.getByLabel("Person").fill("");
    await page.getByLabel("Repository").fill("acme/web");
    await finds(person, ["make three", "make two"]);
    await page.getByText("More filters").click();
    await page.getByLabel("From (Asia/Tokyo)").fill("2026-03-02");
    await page.getByLabel("To (Asia/Tokyo)").fill("2026-03-02");
    await finds(person, ["make two"]);
    await person.look("filters");
    await page.goBack();
    await page.getByText("make three").waitFor();
  },

  async "a request that the server has let go of is shown from the ledger"({ team, person, page }) {
    const held = { verdict: "ask", rule: "push", session: "old", reason: "This changes a shared repository." };
    await team.record([
      decision("git push origin v1", { ...held, request: "00000000a1" }),
      { kind: "approval", request: "00000000a1", status: "approved", extent: "once", by: "bob", note: "Go on." },
      decision("git push origin v2", { ...held, request: "00000000a2" }),
    ]);
    const summary = page.locator("article.card");
    await person.open("#request/00000000a1");
    assert.match(await summary.textContent(), /claude wanted Bash.*git push origin v1.*Go on\..*Approved by bob\./);
    await person.look("past-request");
    await person.open("#request/00000000a2");
    await summary.getByText("It expired with no answer.").waitFor();
    await person.open("#request/00000000a3");
    await page.getByText("There is no such request.").waitFor();

    const id = await team.askBriefly(1);
    await person.open(`#request/${id}`);
    await person.card(id).getByText("It expired with no answer.").waitFor();
  },

  async "spend is shown by person, repository, model and day"({ team, person, page }) {
    const turns = Array.from({ length: 12 }, (_, daysAgo) => ({
      kind: "usage",
      session: `spender-${daysAgo % 2}`,
      at: new Date(Date.now() - daysAgo * 86_400_000).toISOString(),
      person: ["dana", "eli"][daysAgo % 2],
      repository: ["acme/api", "acme/web", "acme/docs"][daysAgo % 3],
      model: daysAgo < 4 ? "large" : "small",
      usage: { cost_usd: daysAgo + 1, input: 90_000, total: 90_000, turns: 1 },
    }));
    await team.record(turns);
    await person.open("#spend");
    await page.getByRole("heading", { name: "By day (UTC)" }).waitFor();
    const ranking = (name) => page.getByRole("region", { name }).getByRole("listitem").allTextContents();
    assert.deepEqual(await ranking("By person"), ["eli$42.00", "dana$36.00"]);
    assert.deepEqual(await ranking("By repository"), ["acme/docs$30.00", "acme/web$26.00", "acme/api$22.00"]);
    assert.deepEqual(await ranking("By model"), ["small$68.00", "large$10.00"]);
    await page.getByLabel(`${turns[2].at.slice(0, 10)} (UTC): $3.00`).waitFor();
    await person.look("spend");
    await page.getByLabel("Period").selectOption("90");
    await page.locator(".chart li").nth(89).waitFor();
    await person.look("spend-90");
  },
};
