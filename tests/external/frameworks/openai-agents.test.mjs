import assert from "node:assert/strict";
import { test } from "node:test";
import * as sdk from "@openai/agents";
import { SandboxAgent } from "@openai/agents/sandbox";
import { UnixLocalSandboxClient } from "@openai/agents/sandbox/local";
import { gated } from "callgate/openai-agents";
import { z } from "zod";
import { TOKENS } from "./model.mjs";
import { BLOCKED, BUDGET, FOUR, FOUR_DECIDED, World } from "./world.mjs";

const { Agent, RunState } = sdk;
sdk.setTracingDisabled(true);

const saves = (...names) => names.map((name) => ["save", { name }]);

function plainRunner(world) {
  const modelProvider = new sdk.OpenAIProvider({ baseURL: `${world.model.url}/v1` });
  return new sdk.Runner({ modelProvider, model: "gpt-4.1", tracingDisabled: true });
}

function runnerOf(world, options = {}) {
  return gated(plainRunner(world), { ...world.options, session: "one", ...options });
}

function saver(world, more = {}) {
  const parameters = z.object({ name: z.string() });
  const save = sdk.tool({ name: "save", description: "Saves a file.", parameters, execute: world.save, ...more });
  return new Agent({ name: "saver", tools: [save] });
}

/** An agent of a subclass that adds tools to those of its base, and whose clones do so too. */
function adding(Base, tools, config = {}) {
  class Adding extends Base {
    async getAllTools(...given) {
      return [...(await super.getAllTools(...given)), ...tools];
    }
    clone(changes) {
      return new Adding({ ...this, ...changes });
    }
  }
  return new Adding({ name: "adding", ...config });
}

async function finish(runner, agent, input, options) {
  const result = await runner.run(agent, input, options);
  if (options?.stream) await result.completed;
  return result;
}

/** The state with an answer to each interruption. Only `asked-2` is refused. */
async function answered(agent, result, { isStored = false } = {}) {
  const state = isStored ? await RunState.fromString(agent, result.state.toString()) : result.state;
  for (const item of state.getInterruptions()) {
    state[JSON.stringify(item.rawItem).includes("asked-2") ? "reject" : "approve"](item);
  }
  return state;
}

/** Each gives an agent, and the turns in which its model writes these files. */
const KINDS = {
  "a function": (world, names) => [saver(world), [saves(...names)]],
  "a hand-off": (world, names) => [
    new Agent({ name: "front", handoffs: [saver(world)] }),
    [[["transfer_to_saver", {}]], saves(...names)],
  ],
  "a sub-agent": (world, names) => [
    new Agent({ name: "front", tools: [saver(world).asTool({ toolName: "delegate" })] }),
    [[["delegate", { input: "Go." }]], saves(...names)],
  ],
  "a subclass's tool": (world, names) => [adding(Agent, saver(world).tools), [saves(...names)]],
  "a hand-off to an agent with its own list": (world, names) => {
    const { tools } = saver(world);
    const agent = Object.assign(new Agent({ name: "saver" }), { getAllTools: async () => tools });
    return [new Agent({ name: "front", handoffs: [agent] }), [[["transfer_to_saver", {}]], saves(...names)]];
  },
  "a shell": (world, names) => {
    const run = async ({ commands }) => (await world.save({ name: commands[1].split(" ")[1] }), { output: [] });
    const calls = names.map((name) => ["shell_call", { commands: ["ls", `touch ${name}`] }]);
    return [new Agent({ name: "shell", tools: [sdk.shellTool({ shell: { run } })] }), [calls]];
  },
  "a patch": (world, names) => {
    const editor = { createFile: async ({ path }) => void (await world.save({ name: path })) };
    const calls = names.map((path) => ["apply_patch_call", { type: "create_file", path, diff: "+x\n" }]);
    return [new Agent({ name: "editor", tools: [sdk.applyPatchTool({ editor })] }), [calls]];
  },
};

async function create(t, kind, names, policy) {
  const world = await World.create(t, [], policy);
  const [agent, turns] = KINDS[kind](world, names);
  world.model.turns.push(...turns);
  return { world, agent };
}

for (const kind of Object.keys(KINDS)) {
  for (const [stream, isStored] of [
    [false, true],
    [true, false],
  ]) {
    test(`${kind}: an allow, a deny and two asks in one turn, ${stream ? "streamed" : "stored"}`, async (t) => {
      const { world, agent } = await create(t, kind, FOUR, BUDGET);
      const paused = await finish(runnerOf(world), agent, "Go.", { stream });
      assert.deepEqual([world.made(), paused.interruptions.length], [["allowed"], 2]);
      const runner = runnerOf(world);
      const result = await finish(runner, agent, await answered(agent, paused, { isStored }), { stream });
      assert.deepEqual([result.finalOutput, world.made()], ["Done.", ["allowed", "asked-1"]]);
      assert.ok(world.model.requests.some((request) => request.includes(BLOCKED)));
      const ofDelegate = kind === "a sub-agent" ? ["pass default"] : [];
      assert.deepEqual(await world.decisions(), [...FOUR_DECIDED, ...ofDelegate]);
      world.assertSpent("one", "session_calls", 4 + ofDelegate.length);
      const { length } = world.model.requests;
      world.assertSpent("one", "session_tokens", length * TOKENS);
      // At $2, $0.50 and $8 for a million tokens of input, of cached input and of output.
      world.assertSpent("one", "session_usd", (length * (40 * 2 + 60 * 0.5 + 10 * 8)) / 1e6);
    });
  }

  test(`${kind}: an approval does not beat a deny that came during the pause`, async (t) => {
    const { world, agent } = await create(t, kind, ["asked-1"]);
    const state = await answered(agent, await runnerOf(world).run(agent, "Go."), { isStored: true });
    await runnerOf(world, world.stricter()).run(agent, state);
    assert.deepEqual(world.made(), []);
    assert.ok(world.model.requests.some((request) => request.includes("callgate blocked this call [maybe]")));
  });

  test(`${kind}: the signal ends a wait in the queue`, { timeout: 60_000 }, async (t) => {
    const { world, agent } = await create(t, kind, ["asked-1"]);
    const controller = new AbortController();
    const ended = assert.rejects(runnerOf(world, { queue: true }).run(agent, "Go.", { signal: controller.signal }));
    await world.nextRequest();
    controller.abort();
    await ended;
    assert.deepEqual(world.made(), []);
  });
}

test("asks wait in the queue", async (t) => {
  const { world, agent } = await create(t, "a function", FOUR, 'approvals.mode = "queue"');
  const [result] = await Promise.all([runnerOf(world).run(agent, "Go."), world.answer(2)]);
  assert.deepEqual([result.finalOutput, world.made()], ["Done.", ["allowed", "asked-1"]]);
});

test("an ask that is left open pauses again, and is counted once", async (t) => {
  const { world, agent } = await create(t, "a function", ["asked-1"], BUDGET);
  const runner = runnerOf(world);
  const again = await runner.run(agent, (await runner.run(agent, "Go.")).state);
  assert.deepEqual([world.made(), again.interruptions.length], [[], 1]);
  await runner.run(agent, await answered(agent, again));
  assert.deepEqual([world.made(), await world.decisions()], [["asked-1"], ["allow", "ask maybe"]]);
  world.assertSpent("one", "session_calls", 1);
});

for (const kind of ["a function", "a shell", "a patch"]) {
  test(`${kind}: alwaysApprove beats no deny, and later calls are counted`, async (t) => {
    const { world, agent } = await create(t, kind, ["asked-1"], BUDGET);
    world.model.turns.push(...KINDS[kind](world, ["denied", "asked-3"])[1]);
    const { state, interruptions } = await runnerOf(world).run(agent, "Go.");
    state.approve(interruptions[0], { alwaysApprove: true });
    await runnerOf(world).run(agent, state);
    assert.deepEqual(world.made(), ["asked-1", "asked-3"]);
    world.assertSpent("one", "session_calls", 3);
  });
}

test("the tool's own demand is kept, and the queue is asked once", async (t) => {
  const world = await World.create(t, [saves("allowed", "denied", "asked-1")], BUDGET);
  const agent = saver(world, { needsApproval: true });
  const runner = runnerOf(world, { queue: true });
  const paused = await runner.run(agent, "Go.");
  assert.deepEqual([world.made(), paused.interruptions.length], [[], 2]);
  await Promise.all([runner.run(agent, await answered(agent, paused)), world.answer(1)]);
  assert.deepEqual(world.made(), ["allowed", "asked-1"]);
  world.assertSpent("one", "session_calls", 3);
});

test("a call is judged with the defaults that its tool fills in", async (t) => {
  const world = await World.create(t, [[["save", {}]]]);
  await runnerOf(world).run(saver(world, { parameters: z.object({ name: z.string().default("denied") }) }), "Go.");
  assert.deepEqual([world.made(), await world.decisions()], [[], ["deny no"]]);
});

test("arguments that are no JSON do not run, even if they are approved", async (t) => {
  const world = await World.create(t, [[["save", '{"name": "allowed"']]]);
  const agent = saver(world);
  const paused = await runnerOf(world).run(agent, "Go.");
  const result = await runnerOf(world).run(agent, await answered(agent, paused));
  assert.deepEqual([result.finalOutput, world.made()], ["Done.", []]);
});

test("a patch is judged by both ends of a move, and by a path that it can spell", async (t) => {
  const { world, agent } = await create(t, "a patch", ["allowed\n*** End Patch"]);
  world.model.turns.push([
    ["apply_patch_call", { type: "update_file", path: "a", diff: "@@\n-a\n+b\n", move_to: "denied" }],
  ]);
  await runnerOf(world).run(agent, "Go.");
  assert.deepEqual([world.made(), await world.decisions()], [[], ["deny error", "deny no"]]);
});

test("a run that a tool starts is gated, and a runner beside it is not", async (t) => {
  const world = await World.create(t, [saves("outer"), saves("denied-inside"), [], [], saves("denied-beside")]);
  const execute = async () => (await plainRunner(world).run(saver(world), "Go.")).finalOutput;
  await runnerOf(world).run(saver(world, { execute }), "Go.");
  await plainRunner(world).run(saver(world), "Go.");
  assert.deepEqual(world.made(), ["denied-beside"]);
});

test("the conversation is the session, and a budget stops the call that follows it", async (t) => {
  const world = await World.create(t, [saves("first"), saves("second")], `budget.session_tokens.deny = ${TOKENS + 1}`);
  const session = new sdk.MemorySession({ sessionId: "talk" });
  await runnerOf(world, { session: undefined }).run(saver(world), "Go.", { session });
  assert.deepEqual(world.made(), ["first"]);
  world.assertTold("callgate blocked this call [budget]");
  world.assertSpent("talk", "session_tokens", 3 * TOKENS);
});

test("an MCP tool has its server, whatever the SDK calls it", async (t) => {
  const world = await World.create(t, []);
  const server = new sdk.MCPServerStdio({ name: "files", ...world.fileServer, clientSessionTimeoutSeconds: 60 });
  await server.connect();
  t.after(() => server.close());
  for (const prefix of ["", "mcp_files__"]) {
    const write = (name) => [`${prefix}write_file`, { path: `${world.workspace}/${name}`, content: "x" }];
    world.model.turns.push([
      [`${prefix}create_directory`, { path: `${world.workspace}/folder` }],
      write("denied"),
      write("asked-1"),
    ]);
    const agent = new Agent({
      name: "mcp",
      mcpServers: [server],
      mcpConfig: { includeServerInToolNames: prefix !== "" },
    });
    await runnerOf(world).run(
      agent,
      await answered(agent, await runnerOf(world).run(agent, "Go."), { isStored: true }),
    );
    world.assertTold("callgate blocked this call [no-folders]");
  }
  assert.deepEqual(world.made(), ["asked-1"]);
  const names = (await world.gate.ledger())
    .filter((entry) => entry.verdict)
    .map(({ call: { server, tool } }) => `${server}/${tool}`);
  assert.deepEqual([...new Set(names)].sort(), ["files/create_directory", "files/write_file"]);
});

test("runs side by side keep their own gates and sessions", async (t) => {
  const worlds = await Promise.all([1, 2].map((turns) => World.create(t, Array(turns).fill(saves("allowed")), BUDGET)));
  await Promise.all(worlds.map((world) => runnerOf(world).run(saver(world), "Go.")));
  for (const [index, world] of worlds.entries()) {
    world.assertSpent("one", "session_calls", index + 1);
    world.assertSpent("one", "session_tokens", (index + 2) * TOKENS);
  }
});

test("a tool in a namespace is judged by its own name", async (t) => {
  const world = await World.create(t, [FOUR.map((name) => ["notes.save", { name }])]);
  const tools = sdk.toolNamespace({ name: "notes", description: "Notes.", tools: saver(world).tools });
  const agent = new Agent({ name: "notes", tools });
  await runnerOf(world).run(agent, await answered(agent, await runnerOf(world).run(agent, "Go."), { isStored: true }));
  assert.deepEqual([world.made(), await world.decisions()], [["allowed", "asked-1"], FOUR_DECIDED]);
});

test("the SDK ends a run whose tool makes more than plain data of its arguments", async (t) => {
  const world = await World.create(t, [[["save", { name: "allowed", day: "2020-01-01" }]]]);
  const parameters = z.object({ name: z.string(), day: z.string().overwrite((day) => new Date(day)) });
  await assert.rejects(runnerOf(world).run(saver(world, { parameters }), "Go."), /plain/);
  assert.deepEqual(world.made(), []);
});

test("what cannot be gated is refused", async (t) => {
  const world = await World.create(t, []);
  const hosted = new Agent({ name: "hosted", tools: [sdk.webSearchTool()] });
  await assert.rejects(runnerOf(world).run(hosted, "Go."), /cannot gate the tool "web_search"/);
  assert.equal((await runnerOf(world, { ungated: ["web_search"] }).run(hosted, "Go.")).finalOutput, "Done.");
  const remote = new Agent({ name: "remote", tools: [sdk.shellTool({ environment: { type: "container_auto" } })] });
  await assert.rejects(runnerOf(world).run(remote, "Go."), /cannot gate the tool "shell"/);
  const early = { toolExecution: { preApprovalInputGuardrails: true } };
  await assert.rejects(runnerOf(world).run(saver(world), "Go.", early), /preApprovalInputGuardrails/);
  assert.throws(() => gated(hosted), /gates a Runner/);
});

test("the tools of a sandbox agent's subclass are gated", async (t) => {
  const world = await World.create(t, [saves("allowed", "denied")]);
  const agent = adding(SandboxAgent, saver(world).tools, { capabilities: [] });
  await runnerOf(world).run(agent, "Go.", { sandbox: { client: new UnixLocalSandboxClient() } });
  assert.deepEqual([world.made(), await world.decisions()], [["allowed"], ["allow", "deny no"]]);
});

test("a list of tools that is put in during a run is gated, and judged once", async (t) => {
  const world = await World.create(t, [[["unlock", {}]], [["unlock", {}], ...saves("allowed", "denied")]]);
  const { tools } = saver(world);
  const agent = saver(world, { name: "unlock", parameters: z.object({}), execute });
  function execute() {
    const before = agent.getAllTools.bind(agent);
    agent.getAllTools = async (...given) => [(await before(...given))[0], ...tools];
  }
  await runnerOf(world).run(agent, "Go.");
  assert.deepEqual(world.made(), ["allowed"]);
  assert.deepEqual(await world.decisions(), ["allow", "deny no", "pass default", "pass default"]);
});

test("an agent that a gated runner has run is not gated under another runner", async (t) => {
  const world = await World.create(t, [[], saves("denied")]);
  const agent = saver(world);
  await runnerOf(world).run(agent, "Go.");
  await plainRunner(world).run(agent, "Go.");
  assert.deepEqual(world.made(), ["denied"]);
});

test("a runner with a run of its own is refused", () => {
  class Delegating extends sdk.Runner {
    run(...given) {
      return sdk.run(...given);
    }
  }
  for (const runner of [new Delegating(), Object.assign(new sdk.Runner(), { run: sdk.run })]) {
    assert.throws(() => gated(runner), /a `run` of its own/);
  }
});

test("a second gate does not take the first one's place", async (t) => {
  const world = await World.create(t, [saves("outer"), saves("asked-1")]);
  assert.throws(() => gated(runnerOf(world), world.laxer()), /two gates/);
  const execute = () => runnerOf(world, world.laxer()).run(saver(world), "Go.").catch(String);
  const result = await gated(runnerOf(world), world.options).run(saver(world, { execute }), "Go.");
  assert.deepEqual([world.made(), result.interruptions.length], [[], 1]);
  world.assertTold("two gates");
});

/** A model that gives each turn's calls of `save` one id. */
function repeatingIds(turns, usage = {}) {
  const call = (name) => ({ type: "function_call", name: "save", callId: "same", arguments: JSON.stringify({ name }) });
  const done = { type: "message", role: "assistant", content: [{ type: "output_text", text: "Done." }] };
  return { getResponse: async () => ({ usage: new sdk.Usage(usage), output: turns.shift()?.map(call) ?? [done] }) };
}

for (const turns of [[["asked-1", "asked-2"]], [["asked-1"], ["asked-2"]]]) {
  test(`an approval runs no other call that has the same id, in ${turns.length} turns`, async (t) => {
    const world = await World.create(t, []);
    const agent = Object.assign(saver(world), { model: repeatingIds([...turns]) });
    const runner = runnerOf(world);
    const approveFirst = async () => runner.run(agent, await answered(agent, await runner.run(agent, "Go.")));
    await assert.rejects(approveFirst, /call ID/i);
    assert.deepEqual(world.made(), turns.length === 1 ? [] : ["asked-1"]);
  });
}

test("a part of a token is counted as one", async (t) => {
  const world = await World.create(t, [], "budget.session_tokens.deny = 1000");
  const model = repeatingIds([["allowed"]], { inputTokens: 10.5, outputTokens: 0.1 });
  await runnerOf(world).run(Object.assign(saver(world), { model }), "Go.");
  assert.deepEqual(world.made(), ["allowed"]);
  world.assertSpent("one", "session_tokens", 2 * 12);
});

test("usage that cannot be counted blocks no other session, and is kept", async (t) => {
  const world = await World.create(t, [saves("first"), [], saves("second")], BUDGET);
  const addUsage = world.gate.addUsage.bind(world.gate);
  const broken = t.mock.method(world.gate, "addUsage", (session, tokens) =>
    session === "broken" ? Promise.reject(new Error("Its file is locked.")) : addUsage(session, tokens),
  );
  const runner = runnerOf(world, { session: undefined });
  const run = (sessionId) => runner.run(saver(world), "Go.", { session: new sdk.MemorySession({ sessionId }) });
  await run("broken");
  await run("sound");
  assert.deepEqual(world.made(), ["second"]);
  broken.mock.restore();
  await run("sound");
  world.assertSpent("broken", "session_tokens", 2 * TOKENS);
});

test("a patch's path with white space at an end is denied", async (t) => {
  const paths = ["denied ", "denied\n", "allowed ", " allowed", "asked-1\u00a0"];
  const { world, agent } = await create(t, "a patch", paths);
  const move = { type: "update_file", path: "a", diff: "@@\n-a\n+b\n", move_to: "allowed " };
  world.model.turns.push([["apply_patch_call", move]]);
  await runnerOf(world).run(agent, "Go.");
  assert.deepEqual([world.made(), await world.decisions()], [[], Array(6).fill("deny error")]);
});
