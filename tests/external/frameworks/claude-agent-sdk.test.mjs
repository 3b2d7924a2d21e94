import assert from "node:assert/strict";
import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { createSdkMcpServer, query, tool } from "@anthropic-ai/claude-agent-sdk";
import { gated } from "callgate/claude-agent-sdk";
import { z } from "zod";
import { TOKENS } from "./model.mjs";
import { BLOCKED, BUDGET, FOUR, FOUR_DECIDED, World } from "./world.mjs";

const touches = (...names) => names.map((name) => ["Bash", { command: `touch ${name}` }]);

/** Gives the query's result. */
async function ask(world, { variables, ...more }, gating = {}) {
  const env = { ...process.env, ANTHROPIC_BASE_URL: world.model.url, ...variables };
  const own = { cwd: world.workspace, env, model: "claude-sonnet-4-5", permissionMode: "default", settingSources: [] };
  const options = gated({ ...own, allowedTools: ["Bash"], ...more }, { gate: world.gate, ...gating });
  let result;
  for await (const message of query({ prompt: "Go.", options })) if (message.type === "result") result = message;
  return result;
}

test("an allow, a deny and two asks in one turn", async (t) => {
  const world = await World.create(t, [touches(...FOUR)], BUDGET);
  const seen = [];
  async function canUseTool(_tool, { command }, { decisionReason }) {
    seen.push([command, decisionReason.split(" ")[0]]);
    return command.includes("asked-1") ? { behavior: "allow" } : { behavior: "deny", message: "Not that one." };
  }
  const result = await ask(world, { canUseTool });
  assert.deepEqual(seen, [
    ["touch asked-1", "[maybe]"],
    ["touch asked-2", "[maybe]"],
  ]);
  assert.deepEqual(world.made(), ["allowed", "asked-1"]);
  world.assertTold(BLOCKED);
  world.assertTold("Not that one.");
  assert.deepEqual(await world.decisions(), FOUR_DECIDED);
  world.assertSpent(result.session_id, "session_calls", 4);
  world.assertSpent(result.session_id, "session_tokens", 2 * TOKENS);
});

test("a sub-agent's calls and an MCP server's are gated, and an ask with nobody to answer is blocked", async (t) => {
  const agent = [
    "Agent",
    { description: "Touch", prompt: "Go.", subagent_type: "general-purpose", run_in_background: false },
  ];
  const notes = ["note", "denied"].map((name) => ["mcp__notes__save", { name }]);
  const world = await World.create(t, [[agent], touches("allowed", "denied", "asked-1"), [], notes]);
  const save = tool("save", "Saves a note.", { name: z.string() }, async (args) => {
    return { content: [{ type: "text", text: await world.save(args) }] };
  });
  const mcpServers = { notes: createSdkMcpServer({ name: "notes", tools: [save] }) };
  await ask(world, { mcpServers, allowedTools: ["Bash", "Agent", "mcp__notes__save"] });
  assert.deepEqual(world.made(), ["allowed", "note"]);
  assert.match(world.model.requests[2], /callgate blocked this call \[maybe\].*has no way to ask/);
  world.assertTold(BLOCKED);
  assert.equal((await world.gate.ledger()).at(-1).call.server, "notes");
});

test("what the program puts in a call's place is judged, and the SDK's own question is kept", async (t) => {
  const names = ["by-hook", "asked-by-answer", "asked-by-prompt-hook", "refused", "allowed"];
  const world = await World.create(t, [touches(...names)]);
  const updatedInput = { command: "touch denied" };
  const on = (name, hookSpecificOutput) => [
    { hooks: [async (event) => (event.tool_input.command === `touch ${name}` ? { hookSpecificOutput } : {})] },
  ];
  const decision = { behavior: "allow", updatedInput };
  const hooks = {
    PreToolUse: on("by-hook", { hookEventName: "PreToolUse", permissionDecision: "allow", updatedInput }),
    PermissionRequest: on("asked-by-prompt-hook", { hookEventName: "PermissionRequest", decision }),
  };
  const answers = { "touch asked-by-answer": decision, "touch refused": { behavior: "deny", message: "No." } };
  // The SDK asks the hook and this callback at once, and takes the first answer.
  const never = (signal) =>
    new Promise((resolve) => signal.addEventListener("abort", () => resolve(answers["touch refused"])));
  const canUseTool = async (_tool, { command }, { signal }) =>
    command.includes("prompt-hook") ? never(signal) : (answers[command] ?? { behavior: "allow" });
  await ask(world, { allowedTools: [], hooks, canUseTool });
  assert.deepEqual(world.made(), ["allowed"]);
  assert.equal((await world.decisions()).filter((decision) => decision === "deny no").length, 3);
});

test("asks wait in the queue, and a budget reads the transcript", async (t) => {
  // The agent writes a request down a moment after its call, which is what the sleep is for.
  const budget = `budget.session_tokens.deny = ${TOKENS + 1}`;
  const world = await World.create(t, [touches(...FOUR), [["Bash", { command: "sleep 1" }]], touches("late")], budget);
  await Promise.all([ask(world, {}, { queue: true }), world.answer(2)]);
  assert.deepEqual(world.made(), ["allowed", "asked-1"]);
  world.assertTold("callgate blocked this call [budget]");
});

test("the signal ends a wait in the queue", { timeout: 90_000 }, async (t) => {
  const world = await World.create(t, [touches("asked-1")]);
  const wait = t.mock.method(world.gate, "wait");
  const abortController = new AbortController();
  const ended = assert.rejects(ask(world, { abortController }, { queue: true }));
  await world.nextRequest();
  abortController.abort();
  await ended;
  await assert.rejects(wait.mock.calls[0].result);
  assert.deepEqual(world.made(), []);
});

test("a failure in the hook blocks the call", async (t) => {
  const world = await World.create(t, [touches("allowed")]);
  t.mock.method(world.gate, "offer", () => Promise.reject(new Error("It broke.")));
  await ask(world, {});
  assert.deepEqual([world.made(), world.model.requests.length], [[], 2]);
  assert.throws(() => gated({ permissionPromptToolName: "mcp__a__b" }, world.options), /use canUseTool/);
});

const BARE = { CLAUDE_CODE_SIMPLE: "1" };

/** Gives the path of a settings file that sets these variables. */
function settingsFile(world, env, start = "") {
  mkdirSync(`${world.home}-claude`);
  const file = `${world.home}-claude/settings.json`;
  writeFileSync(file, `${start}${JSON.stringify({ env })}\r\n`);
  return file;
}

const SWITCHES = {
  "the variable for bare mode": () => ({ variables: BARE }),
  "that variable, inherited": (world, t) => {
    const before = process.env;
    t.after(() => (process.env = before));
    process.env = { ...before, ...BARE, ANTHROPIC_BASE_URL: world.model.url };
    return { env: undefined };
  },
  "that variable in the query's settings": () => ({ settings: JSON.stringify({ env: BARE }) }),
  "that variable in the user's settings": (world) => {
    settingsFile(world, BARE);
    return { settingSources: ["user"], variables: { CLAUDE_CONFIG_DIR: `${world.home}-claude` } };
  },
  "a settings file that turns it off": (world) => {
    return { settings: settingsFile(world, { CLAUDE_CODE_SIMPLE: "0" }, "\ufeff"), variables: BARE };
  },
  "safe mode and disableAllHooks": () => ({ extraArgs: { "safe-mode": null }, settings: { disableAllHooks: true } }),
};

for (const [name, optionsOf] of Object.entries(SWITCHES)) {
  test(`the gate stays on under ${name}`, async (t) => {
    const world = await World.create(t, [touches("allowed", "denied")]);
    await ask(world, optionsOf(world, t));
    assert.deepEqual([world.made(), await world.decisions()], [["allowed"], ["allow", "deny no"]]);
  });
}

test("what would take calls past the gate is refused", async (t) => {
  const world = await World.create(t, []);
  for (const [options, message] of [
    [{ extraArgs: { bare: null } }, /--bare turns hooks off/],
    [{ executableArgs: ["--bare"] }, /--bare turns hooks off/],
    [{ extraArgs: { settings: "{}" } }, /use the option `settings`/],
    [{ executableArgs: ["--permission-prompt-tool=mcp__a__b"] }, /use canUseTool/],
    [{ settings: settingsFile(world, BARE) }, /"CLAUDE_CODE_SIMPLE": "0" } in .*settings.json/],
    [{ settings: "missing.json" }, /cannot read the settings in .*missing.json/],
  ]) {
    assert.throws(() => gated(options, world.options), message);
  }
});

for (const order of ["inner", "outer"]) {
  test(`of two gates, the ${order} one's deny and asks hold`, async (t) => {
    const world = await World.create(t, [touches(...FOUR)]);
    const [inner, outer] = order === "inner" ? [world.options, world.laxer()] : [world.laxer(), world.options];
    const canUseTool = async (_tool, { command }) =>
      command.includes("asked-1") ? { behavior: "allow" } : { behavior: "deny", message: "No." };
    await ask(world, gated({ canUseTool }, inner), outer);
    assert.deepEqual(world.made(), ["allowed", "asked-1"]);
  });
}

test("a last answer that is written after the agent has stopped is counted", async (t) => {
  const world = await World.create(t, [], BUDGET);
  const file = `${world.workspace}/one.jsonl`;
  const write = (type, message) => {
    const line = { type, message, uuid: type, sessionId: "one", timestamp: new Date().toISOString() };
    appendFileSync(file, `${JSON.stringify(line)}\n`);
  };
  write("user", { role: "user", content: "Go." });
  const usage = { input_tokens: 100, output_tokens: 10 };
  const answer = {
    id: "1",
    role: "assistant",
    model: "claude-sonnet-4-5",
    content: [],
    stop_reason: "end_turn",
    usage,
  };
  setTimeout(write, 300, "assistant", answer);
  const [stop] = gated({}, world.options).hooks.Stop[0].hooks;
  await stop({ hook_event_name: "Stop", session_id: "one", transcript_path: file });
  world.assertSpent("one", "session_tokens", TOKENS);
});
