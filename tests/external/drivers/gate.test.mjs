// Node's `Gate`, from the installed packages. test_node_gate.py runs it in the folder that has them.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { beforeEach, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Worker } from "node:worker_threads";
import * as callgate from "callgate";

const { Gate } = callgate;
const LEAK = {
  tool: "Write",
  args: { file_path: "a.txt", content: `AKIA${"Q7RT2WX9LM4ZP8KD"}` },
  workspace: "/srv/app",
};

const shell = (command, session = "s") => ({ command, workspace: "/srv/app", session });
const outcome = ({ verdict, cause }) => `${verdict} ${cause}`;
const command = (...words) => execFileSync(process.env.CALLGATE, words, { encoding: "utf8" });

async function pending(gate, count) {
  while ((await gate.requests()).length < count) await sleep(20);
  return gate.requests();
}

beforeEach(() => {
  process.env.CALLGATE_HOME = mkdtempSync(join(process.env.HOME, "state-"));
});

test("a deny is recorded where the command reads it", async () => {
  const gate = new Gate();
  assert.equal(gate.check(shell("git push -f")).rule, "git-force-push");
  assert.deepEqual(await gate.ledger(), []);
  assert.equal(outcome(gate.decide(shell("git push -f"))), "deny rule");
  assert.equal(outcome(await gate.decideAsync(shell("ls"))), "allow rule");
  const entries = command("ledger", "show", "--json")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual(
    entries.map((entry) => entry.verdict),
    ["deny", "allow"],
  );
  assert.deepEqual(await gate.ledger({ after: 1 }), entries.slice(1));
});

test("described tools are bound by path rules", () => {
  const call = { tool: "show", args: { where: ".env" }, workspace: "/srv/app" };
  assert.notEqual(new Gate().check(call).verdict, "deny");
  const gate = new Gate({ tools: { show: { read: "where" } } });
  assert.equal(gate.check(call).rule, "secrets");
  assert.ok(gate.explain(call).some((found) => found.summary === "read /srv/app/.env"));
});

test("a malformed call is denied by every door", async () => {
  const gate = new Gate();
  const loop = {};
  loop.loop = loop;
  const calls = [
    null,
    "ls",
    { tool: 5 },
    { tool: "x", args: loop },
    { tool: "x", args: { n: 1n } },
    { tool: "\ud800" },
  ];
  for (const call of [...calls, { command: "ls", workspace: 5 }]) {
    for (const door of ["check", "decide", "decideAsync", "submit", "wait", "offer"]) {
      assert.equal(outcome(await gate[door](call)), "deny failure", door);
    }
  }
  assert.equal(outcome(await gate.settle(shell("git push"), { approved: "no" })), "deny failure");
  assert.match(gate.check({ tool: "x", args: "x".repeat(2 ** 25 + 1) }).reason, /larger than 32 MiB/);
  assert.equal(gate.decide(shell("ls")).verdict, "allow");
});

test("errors are caught by kind", async () => {
  const gate = new Gate();
  for (const [name, details, fail] of [
    ["PolicyError", { source: "policy", line: 2 }, () => new Gate({ policyText: "\ndefalt = 'ask'" })],
    ["FileError", { path: "/no/such.toml" }, () => new Gate({ policy: "/no/such.toml" })],
    ["InputError", { message: /policies/ }, () => new Gate({ policies: ["balanced"] })],
    ["InputError", { message: /inputTokens/ }, () => gate.addUsage("s", { model: "gpt-5.5", inputTokens: 1 })],
    ["InputError", {}, () => gate.addUsage("s", { model: "gpt-5.5", input: NaN })],
    ["InputError", {}, () => gate.addModule("m", "text")],
    ["InputError", {}, () => gate.reducer({ snapshot: new Uint8Array(3) })],
    ["RequestError", { refusal: "unknown" }, () => gate.answer("0123456789", "deny", { by: "ada" })],
    ["ModuleError", { module: "m" }, () => gate.addModule("m", new Uint8Array(3))],
  ]) {
    const failed = (async () => fail())();
    await assert.rejects(failed, { name, ...details });
    await assert.rejects(failed, callgate[name]);
    await assert.rejects(failed, callgate.CallgateError);
  }
});

test("usage counts towards budgets", async () => {
  const gate = new Gate({ policyText: "extends = ['balanced']\nbudget.session_tokens.deny = 1234" });
  const usage = await gate.addUsage("s", { model: "claude-sonnet-4-5", input: 1000, output: 200, cacheRead: 30 });
  assert.deepEqual([usage.total, usage.costUsd, gate.decide(shell("ls")).verdict], [1230n, 0.006009, "allow"]);
  await gate.addUsage("s", { model: "claude-sonnet-4-5", cacheWrite: 4 });
  assert.equal(outcome(gate.decide(shell("ls"))), "deny budget");
});

test("a gate's reducer gives what load()'s does", async () => {
  const stream = readFileSync(join(process.env.CASES, "streams/claude.jsonl"));
  const options = { turns: true, calls: true, texts: true, utcOffset: 3600 };
  const [ours, released] = [new Gate(), await callgate.load()].map((source) => {
    const reducer = source.reducer(options);
    reducer.feed(stream, new Date(5));
    return [reducer.flush(new Date(5)), reducer.summary(), reducer.snapshot()];
  });
  assert.ok(ours[1].sessions[0].calls.length > 0);
  assert.deepEqual(ours, released);
});

test("more calls wait than there are threads, and an aborted one spends nothing", async () => {
  const gate = new Gate();
  const abort = new AbortController();
  const aborted = gate.wait(shell("git push", "0"), { signal: abort.signal });
  const others = [1, 2, 3, 4, 5, 6, 7].map((number) => gate.wait(shell("git push", `${number}`)));
  const requests = await pending(gate, 8);
  abort.abort(new Error("enough"));
  await assert.rejects(aborted, /enough/);
  for (const { id, session } of requests) await gate.answer(id, session === "7" ? "skip" : "approve", { by: "ada" });
  assert.deepEqual((await Promise.all(others)).map(outcome), [...Array(6).fill("allow approved"), "deny skipped"]);
  assert.equal((await gate.submit(shell("git push", "0"))).verdict, "allow");
});

test("a timeout keeps the request, and a withdrawal denies", async () => {
  const gate = new Gate();
  const late = await gate.wait(shell("git push"), { timeout: 50 });
  const [request] = await gate.requests();
  assert.deepEqual([late.verdict, late.request, request.expiresAt > request.createdAt], ["ask", request.id, true]);
  const waiting = gate.wait(shell("git push"));
  while ((await gate.ledger()).length < 2) await sleep(20);
  command("approvals", "revoke", request.id);
  assert.equal(outcome(await waiting), "deny unattended");
  assert.deepEqual(await gate.requests(), []);
});

test("the event loop runs while the ledger is locked", async () => {
  const gate = new Gate();
  gate.decide(shell("ls"));
  const holder = spawn("flock", [join(process.env.CALLGATE_HOME, "ledger/lock"), "sh", "-c", "echo; cat"]);
  await once(holder.stdout, "data");
  const offered = gate.offer(shell("git push"));
  assert.equal(await Promise.race([offered, sleep(300, "still waiting")]), "still waiting");
  holder.stdin.end();
  const { verdict, request, unrecorded } = await offered;
  assert.deepEqual([verdict, request, unrecorded], ["ask", undefined, undefined]);
  assert.equal((await gate.settle(shell("git push"), { approved: true, by: "ada" })).reason, "Approved by ada.");
});

test("modules swap, and no trap ends the process or a worker", async () => {
  const [gate, other] = [new Gate(), new Gate()];
  const scanner = await gate.addModule("m", readFileSync("secret-scan.wasm"));
  assert.equal(other.check(LEAK).rule, "module:m");
  assert.deepEqual((await gate.addModule("m", readFileSync("traps.wasm"))).earlier, [scanner.digest]);

  const traps = [101, 102, 103, 104].map((length) => ({ tool: "x".repeat(length) }));
  for (const call of traps) {
    assert.deepEqual([other.decide(call), await other.decideAsync(call)].map(outcome), Array(2).fill("deny failure"));
  }
  const code = `const { parentPort, workerData } = require("node:worker_threads");
    import("callgate").then(({ Gate }) => parentPort.postMessage(workerData.map((call) => new Gate().check(call))));`;
  const worker = new Worker(code, { eval: true, workerData: traps, resourceLimits: { stackSizeMb: 0.5 } });
  assert.deepEqual((await once(worker, "message"))[0].map(outcome), Array(4).fill("deny failure"));
  // JavaScript's own WebAssembly still has its traps.
  const outOfBounds = "0061736d0100000001040160000003020100050301000007050101660000" + "0a0a01080041002802001a0b";
  const { exports } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(outOfBounds, "hex")));
  assert.throws(exports.f, WebAssembly.RuntimeError);

  assert.deepEqual([await gate.rollbackModule("m")], await other.modules());
  assert.equal((await gate.removeModule("m")).digest, scanner.digest);
  assert.equal(other.check(LEAK).verdict, "allow");
});
