// A workspace, a gate and a mock model for one test.
import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, mkdtempSync, readdirSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { Gate } from "callgate";
import { startModel } from "./model.mjs";

export const RULES = `
extends = ["balanced"]
rule = [
  { id = "no", verdict = "deny", write = "denied*", reason = "Not this file." },
  { id = "maybe", verdict = "ask", write = "asked*" },
  { id = "no-folders", verdict = "deny", mcp = "files/create_directory" },
]
`;

export const BLOCKED = "callgate blocked this call [no]: Not this file.";

/** One allow, one deny and two asks. */
export const FOUR = ["allowed", "denied", "asked-1", "asked-2"];

const FILE_SERVER = import.meta.resolve("@modelcontextprotocol/server-filesystem/dist/index.js");

export class World {
  /** `policy` is further top-level keys. */
  static async create(test, turns, policy = "") {
    const world = new World();
    // A home inside the temporary folder is not itself temporary.
    const root = mkdtempSync(join(homedir(), "world-"));
    world.home = join(root, "state");
    world.workspace = join(root, "project");
    mkdirSync(world.workspace);
    world.gate = world.open(policy);
    world.options = { gate: world.gate, workspace: world.workspace };
    world.fileServer = { command: process.execPath, args: [fileURLToPath(FILE_SERVER), world.workspace] };
    world.model = await startModel(turns);
    test.after(world.model.close);
    return world;
  }

  /** A gate on this world's state. */
  open(policy = "", rules = RULES) {
    const tools = { save: { write: "name" }, "notes/save": { write: "name" } };
    return new Gate({ policyText: `${rules}\n${policy}`, tools, home: this.home });
  }

  /** The options of a gate under which what was asked about has come to be denied. */
  stricter() {
    return { ...this.options, gate: this.open("", RULES.replace('verdict = "ask"', 'verdict = "deny"')) };
  }

  /** The options of a second gate, which allows everything. */
  laxer() {
    return { ...this.options, gate: new Gate({ policyText: 'default = "allow"', home: `${this.home}-lax` }) };
  }

  /** What the tool `save` does. */
  save = async ({ name }) => {
    appendFileSync(join(this.workspace, name), "x");
    return "Saved.";
  };

  made() {
    return readdirSync(this.workspace).sort();
  }

  /** Each decision as its verdict and rule, in a fixed order. */
  async decisions() {
    const entries = (await this.gate.ledger()).filter((entry) => entry.verdict);
    return entries.map(({ verdict, rule }) => (verdict === "allow" ? verdict : `${verdict} ${rule}`)).sort();
  }

  assertTold(text) {
    assert.ok(
      this.model.requests.at(-1).includes(text),
      `${text} is not in ${this.model.requests.at(-1).slice(-3000)}`,
    );
  }

  async nextRequest() {
    for (let tries = 0; tries < 2400; tries++) {
      const [request] = await this.gate.requests();
      if (request) return request;
      await sleep(25);
    }
    assert.fail("no request came");
  }

  /** Answers so many requests of the queue. It approves those about `asked-1`. */
  async answer(count) {
    for (let left = count; left > 0; left--) {
      const { id, preview } = await this.nextRequest();
      await this.gate.answer(id, preview.includes("asked-1") ? "approve" : "deny", { by: "test" });
    }
  }

  /** Checks what a session has spent of a measure, by budgets on both sides of it. */
  assertSpent(session, measure, amount, more = {}) {
    const step = measure.endsWith("usd") ? amount / 100 : 1;
    // The first try is a call, so the second finds one more.
    const tries = measure.endsWith("calls") ? [amount + 1, amount + 1] : [amount + step, amount - (step % 1)];
    const call = { command: "ls", workspace: this.workspace, session, ...more };
    const verdicts = tries.map((limit) => this.open(`budget.${measure}.deny = ${limit}`).decide(call).verdict);
    assert.deepEqual(verdicts, ["allow", "deny"], `${measure} is not ${amount}`);
  }
}

/** So that calls and tokens are counted. */
export const BUDGET = "budget = { session_usd.deny = 100, session_calls.deny = 100, day_tokens.deny = 100000 }";

/** The decisions on FOUR, when the first ask is approved and the second is refused. */
export const FOUR_DECIDED = ["allow", "allow", "ask maybe", "ask maybe", "deny maybe", "deny no"];
