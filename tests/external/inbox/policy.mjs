// The Policy page: from a draft to the fleet, and back.
import assert from "node:assert/strict";
import { copyFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";

const MODULE = fileURLToPath(new URL("../../fixtures/release-1/rule.wasm", import.meta.url));
const BASE = 'version = 1\nextends = ["balanced"]\n';

function denying(program) {
  return `${BASE}\n[[rule]]\nid = "no-${program}"\nverdict = "deny"\nrun = "${program}"\nreason = "Not here."\n`;
}

function decide(team, command) {
  return team.call("ci", "POST", "decide", { command, session: "rollout", cwd: "/srv/shop", workspace: "/srv/shop" });
}

async function draft(team, text, note) {
  const { version } = await team.call("ops", "POST", `versions?note=${encodeURIComponent(note)}`, text);
  return version;
}

async function publish(team, text, note) {
  const version = await draft(team, text, note);
  await team.call("ops", "POST", `versions/${version}/publish`);
  return version;
}

function stateIs(page, state) {
  return page.locator(".heading:has(h1)").getByText(state, { exact: true }).waitFor();
}

export default {
  async "a draft is refused with its line, mended, replayed, published and rolled back"({ team, person, page }) {
    const first = await publish(team, BASE, "Start from balanced");
    await decide(team, "ls src");
    await person.open("#policy", "ops");
    await page.getByRole("link", { name: "New draft" }).click();
    const editor = page.getByLabel("The policy, in TOML");
    assert.equal(await editor.inputValue(), BASE);
    await editor.fill(denying("ls").replace('"deny"', '"never"'));
    await person.button("Check and save").click();
    assert.ok(await person.sees(page.getByText("Not saved: see line 6.")));
    const selected = await editor.evaluate((area) => area.value.slice(area.selectionStart, area.selectionEnd));
    assert.equal(selected, 'verdict = "never"');
    assert.equal((await team.read("versions"))[0].version, first);
    await person.look("draft");

    await editor.fill(denying("ls"));
    await page.reload();
    await page.getByLabel("What it changes").fill("No listing");
    await person.button("Check and save").click();
    await stateIs(page, "draft");
    await page.getByRole("heading", { name: `Difference from version ${first}` }).waitFor();
    await page.locator(".added", { hasText: 'run = "ls"' }).waitFor();
    await person.look("version");
    await person.button("Replay").click();
    const change = page.getByRole("region", { name: "Replay" }).getByRole("article").filter({ hasText: "ls src" });
    assert.match(await change.textContent(), /no-ls.*allow → deny/);
    await person.look("replay");
    assert.equal((await team.read("policy")).policy, BASE);

    await person.button("Publish…").click();
    await person.confirm("Publish");
    await stateIs(page, "published");
    assert.equal((await team.read("policy")).policy, denying("ls"));
    await person.button("Roll back…").click();
    await page.getByText(`Version ${first} is put back.`).waitFor();
    await person.confirm("Roll back");
    await stateIs(page, "retired");
    assert.equal((await team.read("policy")).policy, BASE);
  },

  async "a version is tried by observing, and then on one runner"({ team, person, page }) {
    await publish(team, BASE, "Back to balanced");
    const version = await draft(team, denying("wc"), "No counting");
    const earlier = await draft(team, denying("od"), "No dumps");
    await team.call("ops", "PUT", "trial", { version: earlier, observe: true });
    await team.heartbeat("canary");
    await person.open(`#version/${version}`, "ops");
    const trial = page.getByRole("region", { name: "Trial" });
    await person.button("Try…").click();
    await page.getByText(`this ends that of version ${earlier}.`).waitFor();
    await person.confirm("Start the trial");
    await trial.getByText("Nothing is enforced.").waitFor();
    assert.equal((await decide(team, "wc notes.txt")).verdict, "allow");
    await trial.getByRole("article").filter({ hasText: "wc notes.txt" }).waitFor();
    await person.look("observing");

    await person.button("Try…").click();
    await page.getByLabel("canary").check();
    await person.look("try");
    await person.confirm("Start the trial");
    await trial.getByText("It is enforced on canary.").waitFor();
    await person.goTo("Runners");
    await page.getByRole("article").filter({ hasText: "canary" }).getByText("on trial").waitFor();
    await person.goTo("Policy");
    await trial.waitFor();
    await person.look("policy");
    await person.button("End the trial").click();
    await trial.waitFor({ state: "detached" });
    assert.equal(await team.read("trial"), null);
  },

  async "publishing does not replace a version that the admin has not seen"({ team, person, page }) {
    const version = await draft(team, denying("du"), "Mine");
    await person.open(`#version/${version}`, "ops");
    await person.button("Publish…").click();
    const other = await publish(team, denying("df"), "Someone else's");
    const refusal = page.waitForResponse(/publish/);
    await person.confirm("Publish");
    assert.equal((await refusal).status(), 409);
    assert.ok(await person.sees(page.locator("#notice.bad")));
    await page.getByRole("heading", { name: `Difference from version ${other}` }).waitFor();
    assert.equal((await team.read("policy")).policy, denying("df"));
  },

  async "a signed module is uploaded, published and withdrawn"({ team, person, page }) {
    await person.open("#upload", "ops");
    const file = page.getByLabel("The component");
    await file.setInputFiles({ name: "scan.wasm", mimeType: "application/wasm", buffer: Buffer.from("not wasm") });
    await person.button("Check and save").click();
    await page.getByText("Not saved.").waitFor();
    await person.look("upload");
    const signed = `${team.machine.root}/scan.wasm`;
    await copyFile(MODULE, signed);
    await team.run(["module", "keygen", "admin.pem"]);
    await team.run(["module", "sign", signed, "--key", "admin.pem"]);
    await file.setInputFiles(signed);
    await page.getByLabel("Its signature").setInputFiles(`${signed}.sig`);
    await person.button("Check and save").click();
    await page.getByRole("heading", { name: "Module scan, version" }).waitFor();
    await page.getByText("signed by ed25519:").waitFor();
    await person.button("Publish…").click();
    await person.confirm("Publish");
    await stateIs(page, "published");
    assert.deepEqual(Object.keys((await team.read("policy")).modules), ["scan"]);
    await person.look("module");
    await person.button("Withdraw…").click();
    await person.confirm("Withdraw");
    await stateIs(page, "retired");
    assert.deepEqual((await team.read("policy")).modules, {});
  },

  async "an approver reads the versions, and can change nothing"({ team, person, page }) {
    await publish(team, denying("tree"), "No trees");
    await person.open("#policy");
    const row = page.getByRole("region", { name: "In force" }).getByRole("article");
    assert.match(await row.textContent(), /No trees.*by ops.*published/);
    assert.equal(await page.getByRole("link", { name: "New draft" }).count(), 0);
    await row.getByRole("link").click();
    await page.locator(".added", { hasText: 'run = "tree"' }).waitFor();
    assert.equal(await page.getByRole("main").getByRole("button").count(), 0);
    await person.open("#draft");
    await page.getByText("This page is for admins.").waitFor();
  },
};
