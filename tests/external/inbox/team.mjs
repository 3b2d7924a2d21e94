// Everyone but the person at the browser: runners, another approver and an admin, through the API and the binary.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { setTimeout as pause } from "node:timers/promises";
import { promisify } from "node:util";

/** Only a failure takes this long. */
export const PATIENCE_MS = 60_000;

export async function eventually(find) {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    const found = await find();
    if (found) return found;
    assert.ok(Date.now() < deadline, `it did not happen in time: ${find}`);
    await pause(50);
  }
}

export class Team {
  constructor({ pageUrl, apiUrl, tokens, machine }) {
    Object.assign(this, { pageUrl, apiUrl, tokens, machine });
  }

  /** `who` is the name of a token. */
  async call(who, method, path, body, headers = {}) {
    const response = await fetch(`${this.apiUrl}/v1/${path}`, {
      method,
      body: typeof body === "object" ? JSON.stringify(body) : body,
      headers: { authorization: `Bearer ${this.tokens[who]}`, connection: "close", ...headers },
    });
    const text = await response.text();
    assert.ok(response.ok, `${method} ${path}: ${response.status} ${text}`);
    return text ? JSON.parse(text) : null;
  }

  read(path) {
    return this.call("ops", "GET", path);
  }

  /** Makes a request, and gives its id. */
  async ask(fields = {}) {
    const request = {
      agent: "codex",
      tool: "Bash",
      preview: "git push origin main",
      rule: "push",
      reason: "This changes a shared repository.",
      session: "release",
      scope: "session release",
      key: randomUUID(),
      ...fields,
    };
    const { id } = await this.call("ci", "POST", "approvals", request);
    return id;
  }

  askBriefly(seconds) {
    return this.ask({ created_at: new Date(0), expires_at: new Date(seconds * 1000) });
  }

  async askMany(count) {
    const ids = [];
    while (ids.length < count) ids.push(await this.ask());
    return ids;
  }

  /** As the other approver. */
  answer(id, answer) {
    return this.call("bob", "POST", `approvals/${id}/answer`, { answer });
  }

  async statuses(ids) {
    const requests = await Promise.all(ids.map((id) => this.read(`approvals/${id}`)));
    return requests.map((request) => request.status);
  }

  record(entries, runner = "build-1") {
    const stamped = entries.map((entry) => ({ id: randomUUID(), time: new Date().toISOString(), ...entry }));
    return this.call("ci", "POST", "ledger", { entries: stamped }, { "x-callgate-runner": runner });
  }

  heartbeat(runner) {
    return this.call("ci", "POST", "heartbeat", { version: "1.0.0" }, { "x-callgate-runner": runner });
  }

  async makeToken(name, fields) {
    const { token } = await this.call("ops", "POST", "tokens", { name, role: "approver", ...fields });
    this.tokens[name] = token;
  }

  /** Runs the binary on the connected machine. */
  async run(words, input = "") {
    const { program, env, root } = this.machine;
    const running = promisify(execFile)(program, words, { env, cwd: `${root}/project` });
    running.child.stdin.end(input);
    return (await running).stdout;
  }

  /** A call of Codex's, whose asks go to the queue. Gives the reason for which it is blocked, or null. */
  async hook(session, tool, args, more = {}) {
    const cwd = `${this.machine.root}/project`;
    const payload = { hook_event_name: "PreToolUse", turn_id: "t", session_id: session, cwd, ...more };
    const reply = await this.run(["hook"], JSON.stringify({ ...payload, tool_name: tool, tool_input: args }));
    return JSON.parse(reply).hookSpecificOutput?.permissionDecisionReason ?? null;
  }

  /** A call that is held. Gives the id of its request. */
  async hold(...call) {
    return /approvals approve (\w+)/.exec(await this.hook(...call))[1];
  }

  async clearInbox() {
    for (const { id } of await this.read("approvals")) await this.call("ops", "POST", `approvals/${id}/revoke`);
  }
}
