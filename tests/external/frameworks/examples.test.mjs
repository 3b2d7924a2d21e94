// Runs the examples of docs/frameworks-node.md, which have been compiled into examples/.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";
import { BLOCKED, FOUR, FOUR_DECIDED, RULES, World } from "./world.mjs";

const touch = (name) => ["Bash", { command: `touch ${name}` }];
const save = (name) => ["save", { name, text: "x" }];

for (const [example, write] of Object.entries({ "claude-agent-sdk": touch, "openai-agents": save, ai: save })) {
  test(example, async (t) => {
    const world = await World.create(t, [FOUR.map(write)]);
    mkdirSync(world.home, { recursive: true, mode: 0o700 });
    writeFileSync(`${world.home}/policy.toml`, RULES);
    const { url } = world.model;
    const env = { ...process.env, CALLGATE_HOME: world.home, ANTHROPIC_BASE_URL: url, OPENAI_BASE_URL: `${url}/v1` };
    const program = `${import.meta.dirname}/examples/${example}.js`;
    const { stdout } = await promisify(execFile)(process.execPath, [program], { cwd: world.workspace, env });
    assert.deepEqual([stdout, world.made()], ["Done.\n", ["allowed", "asked-1"]]);
    world.assertTold(BLOCKED);
    assert.deepEqual(await world.decisions(), FOUR_DECIDED);
  });
}
