// What a request shows, and what its answers do.
import assert from "node:assert/strict";

const EDIT = {
  file_path: "/srv/nginx/shop.conf",
  old_string: "listen 443;\ntimeout 30s;\n",
  new_string: "listen 443;\ntimeout 90s;\n",
};

export default {
  async "a click and a key decide the calls of a real hook"({ team, person, page }) {
    const edit = ["fix-checkout", "Edit", EDIT];
    const push = ["fix-checkout", "Bash", { command: "git push origin fix-checkout" }];
    await person.open("");
    await page.getByText("Nothing is waiting.").waitFor();
    const editId = await team.hold(...edit);
    const pushId = await team.hold(...push);
    await person.ready(pushId);
    assert.equal(await page.title(), "(2) callgate");
    assert.deepEqual(await person.card(editId).locator(".added").allTextContents(), ["+timeout 90s;"]);
    await person.look("inbox");

    await person.clickOn(editId, "Approve");
    await person.card(editId).getByText("Approved by ann.").waitFor();
    await person.card(pushId).getByLabel("A note for the model").fill("Open a pull request.");
    await person.ready(pushId);
    await person.card(pushId).focus();
    await person.pressKey("d");
    await person.card(pushId).getByText("Denied by ann.").waitFor();
    assert.equal(await team.hook(...edit), null);
    assert.match(await team.hook(...edit), /approvals approve/);
    assert.match(await team.hook(...push), /Denied by ann.*Open a pull request/s);
  },

  async "an agent's text is never markup, and hides nothing"({ team, person, page }) {
    const hostile = "<img src=x onerror=document.title=1>\u202e\u3164";
    const shown = "<img src=x onerror=document.title=1>\\u{202e}\\u{3164}";
    const fields = ["agent", "tool", "preview", "rule", "reason", "message", "cwd", "branch", "session", "task"];
    const id = await team.ask(Object.fromEntries(fields.map((name) => [name, hostile])));
    const odd = { toString: 1 };
    await team.record([
      { kind: "decision", session: hostile, verdict: hostile, call: { tool: hostile, args: { command: hostile } } },
      { kind: "todos", session: hostile, todos: [null, odd, { content: hostile, status: odd }] },
      { kind: odd, session: hostile, time: "never", by: odd, call: [], usage: null, request: [odd] },
    ]);
    await person.open("#inbox");
    await person.ready(id);
    const text = await person.card(id).textContent();
    assert.equal(text.split(shown).length - 1, fields.length);
    await person.look("hostile");

    await person.card(id).getByRole("link", { name: shown, exact: true }).click();
    await page.getByText(`☐ ${shown}`).waitFor();
    await page.locator(".entry").nth(2).waitFor();
    await person.button("JSON").last().click();
    await page.getByRole("dialog").getByText(`"command": "${shown}"`).waitFor();
    assert.doesNotMatch(await page.locator("body").textContent(), /[\u202e\u3164]/u);
  },

  async "a long diff is numbered, and is approved only once all of it is shown"({ team, person }) {
    const added = Array.from({ length: 200 }, (_, at) => `+const limit${at} = ${"compute(it) + ".repeat(at % 9)}1;`);
    const lines = ["--- limits.js", "+++ limits.js", "@@ -7,2 +7,201 @@", " // Limits", "--- old", ...added];
    const id = await team.ask({ tool: "Write", preview: lines.join("\n") });
    const card = person.card(id);
    await person.open("#inbox");
    await person.ready(id);
    await card.getByText("200 lines added, 1 removed").waitFor();
    assert.equal(await card.locator(".line").count(), 12);
    assert.ok(await person.button("Approve", card).isDisabled());
    await person.look("folded");

    await card.focus();
    await person.pressKey("a");
    await card.locator('[data-after="207"]').waitFor();
    assert.deepEqual(await card.locator(".line").allTextContents(), lines);
    assert.deepEqual(await team.statuses([id]), ["pending"]);
    await person.look("diff");
    await person.clickOn(id, "Approve");
    await card.getByText("Approved by ann.").waitFor();
  },

  async "a lease says what it covers before it is given, is listed, and is revoked"({ team, person, page }) {
    const terms = { scope: "task deploy", task: "deploy", lease: { category: "shell" }, grant_seconds: 5_400 };
    const [leased, repeated] = [await team.ask(terms), await team.ask()];
    const dialog = page.getByRole("dialog");
    await person.open("#inbox");
    await person.ready(repeated);
    const at = Date.now();
    await person.clickOn(leased, "Lease…");
    assert.match(await dialog.textContent(), /Every shell call.*1 hour 30 minutes.*GMT\+9.*task deploy/);
    // The second half of a double click, and a key, are no answer to it.
    await person.clickAt(await person.middleOf(person.button("Give the lease")), { at });
    await person.pressKey("a");
    await person.look("lease");
    await person.confirm("Cancel");
    assert.deepEqual(await team.statuses([leased]), ["pending"]);

    await person.clickOn(leased, "Lease…");
    await person.confirm("Give the lease");
    await person.card(leased).getByText("Approved as a lease by ann.").waitFor();
    await person.clickOn(repeated, "For the session…");
    assert.match(await dialog.textContent(), /This exact call, any number of times.*1 hour.*session release/);
    await person.confirm("Approve repeats");
    await person.card(repeated).getByText("Approved with repeats by ann.").waitFor();

    await person.goTo("Leases");
    const row = page.getByRole("article").filter({ hasText: "Every shell call in task deploy" });
    assert.match(await row.textContent(), /left.*until.*given by ann/);
    await person.look("leases");
    await person.button("Revoke…", row).click();
    await person.confirm("Revoke");
    await row.waitFor({ state: "detached" });
    assert.deepEqual(await team.statuses([leased, repeated]), ["revoked", "approved"]);
  },

  async "someone whom the rule does not name can only refuse"({ team, person, page }) {
    const id = await team.ask({ approvers: [{ rule: "push", names: ["bob", "group:security"] }] });
    await person.open("#inbox");
    await person.ready(id);
    await person.card(id).getByText("Only bob or group:security (push) may approve this. You can skip").waitFor();
    assert.ok(await person.button("Approve").isDisabled());
    await person.look("restricted");
    await person.pressKey("j");
    await person.pressKey("a");
    await page.getByRole("alert").getByText("Only bob or group:security").waitFor();
    await person.clickOn(id, "Deny");
    await person.card(id).getByText("Denied by ann.").waitFor();
  },

  async "an answer that does not arrive says so, and can be given again"({ team, person, page }) {
    const id = await team.ask();
    await person.open("#inbox");
    await page.route(/answer$/, (route) => route.abort(), { times: 1 });
    await person.clickOn(id, "Approve");
    assert.ok(await person.sees(page.getByText("Your answer was not confirmed.")));
    await person.clickOn(id, "Approve");
    await person.card(id).getByText("Approved by ann.").waitFor();
  },
};
