// Pages that are left open follow the fleet, and stay as the person has them.
import assert from "node:assert/strict";

import { eventually } from "./team.mjs";

function call(session, fields = {}) {
  return { kind: "decision", verdict: "allow", agent: "claude", session, call: { tool: "Read" }, ...fields };
}

export default {
  async "Runners shows a runner work and die"({ team, person, page }) {
    for (let number = 1; number <= 15; number++) await team.heartbeat(`build-${number}`);
    await person.open("#runners");
    const row = page.getByRole("article").filter({ hasText: "build-14" });
    await row.waitFor();
    await person.look("runners");
    const filter = page.getByLabel("Name or token");
    await filter.fill("build");
    await person.scrollToEnd();
    const place = await person.middleOf(row);

    await eventually(async () => (await team.heartbeat("build-14")) && row.getByText("alive").isVisible());
    await row.getByText("silent").waitFor();
    assert.deepEqual(await person.middleOf(row), place);
    assert.ok(await person.hasFocusOn(filter));
    assert.equal(await filter.inputValue(), "build");
  },

  async "all of 120 sessions are reached, and followed in place"({ team, person, page }) {
    const ids = Array.from({ length: 120 }, (_, at) => `nightly-${String(at).padStart(3, "0")}`);
    const about = (at) => ({ person: at === 7 ? "fay" : "gus", repository: "acme/nightly" });
    await team.record(ids.map((id, at) => call(id, about(at))));
    await person.open("#sessions?repository=acme/nightly");
    const rows = page.getByRole("article");
    for (const count of [50, 100]) {
      await eventually(async () => (await rows.count()) === count);
      await person.button("Show older").click();
    }
    await person.button("Show older").waitFor({ state: "hidden" });
    assert.deepEqual((await rows.getByRole("link").allTextContents()).sort(), ids);

    await page.getByLabel("Person").fill("fay");
    const row = rows.filter({ hasText: "nightly-060" });
    await row.getByRole("link").focus();
    const place = await person.middleOf(row);
    // More than a page of them change at once.
    await team.record([...ids.slice(30, 100).map((id) => call(id)), call("nightly-new", about(0))]);
    await rows.filter({ hasText: "nightly-new" }).waitFor();
    await eventually(async () => (await rows.filter({ hasText: "2 calls" }).count()) === 70);
    assert.ok(Math.abs((await person.middleOf(row)).y - place.y) <= 1);
    assert.ok(await person.hasFocusOn(row.getByRole("link")));
    await page.evaluate(() => scrollTo(0, 0));
    await person.look("sessions");

    await person.button("Search").click();
    await eventually(async () => String(await rows.getByRole("link").allTextContents()) === "nightly-007");
  },

  async "a session's page follows its calls, todos, cost and requests"({ team, person, page }) {
    const session = "add-search";
    await team.record([call(session, { person: "dana", repository: "acme/web" })]);
    await person.open(`#session/${session}`);
    await page.locator(".entry").waitFor();
    await page.getByLabel("Words").fill("half a wo");

    const todos = [
      { content: "Index the titles", status: "completed" },
      { content: "Rank the results", status: "in_progress" },
      { content: "Write the docs", status: "pending" },
    ];
    await team.record([
      { kind: "todos", session, todos },
      { kind: "usage", session, model: "large", usage: { cost_usd: 1.25, total: 48_000 } },
    ]);
    await team.ask({ session });
    await page.getByText("1 of 3 todos done").waitFor();
    await page.locator(".figures").getByText("$1.25").waitFor();
    await page.locator(".entry", { hasText: "48,000 tokens" }).waitFor();
    await page.getByRole("link", { name: "Waits for a person" }).waitFor();
    assert.ok(await person.hasFocusOn(page.getByLabel("Words")));
    assert.equal(await page.getByLabel("Words").inputValue(), "half a wo");
    await person.look("session");
  },
};
