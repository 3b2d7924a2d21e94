"""Held and refused calls, as the official MCP clients see them."""

import asyncio
import json
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from machine import AGENTS
from mcp import Client
from proxies import NOTES, POLICY, ProxyCase

CLIENT = Path(__file__).with_name("mcp_client.mjs")


class Held(ProxyCase):
    def setUp(self):
        super().setUp()
        self.machine.write("home/.config/callgate/policy.toml", POLICY + 'approvals.mode = "wait"')
        self.machine.env["AGENTS"] = str(AGENTS)

    def transports(self):
        return [["callgate", "mcp", "--name", "s", "--", *NOTES, self.log], [self.over_http()]]

    def pending(self):
        return json.loads(self.machine.run("callgate", "approvals", "list", "--json").stdout)

    def wait_for(self, found):
        for _ in range(600):
            if found():
                return
            time.sleep(0.1)
        self.fail("it did not happen")

    def verdicts(self):
        return [entry["verdict"] for entry in self.machine.ledger() if "verdict" in entry]

    def test_progress_keeps_a_client_from_timing_out(self):
        clients = [self.start("node", CLIENT, "patient", *to, stdout=subprocess.PIPE) for to in self.transports()]
        # Each line takes a second, and the client's timeout is four.
        firsts = [[json.loads(client.stdout.readline()) for _ in range(6)] for client in clients]
        for request in self.pending():
            self.machine.run("callgate", "approvals", "approve", request["id"])
        for client, first in zip(clients, firsts):
            *progress, result = first + [json.loads(line) for line in client.stdout]
            self.assertFalse(result["isError"])
            self.assertEqual(progress, sorted(set(progress)))
        self.assertEqual(len(self.log.read_text().splitlines()), 2)

    def test_a_refused_task_fails_with_the_refusal(self):
        for to in self.transports():
            seen = json.loads(self.machine.run("node", CLIENT, "task", *to).stdout)
            self.assertEqual((seen["status"], seen["result"]["isError"], seen["cancelled"]), ("failed", True, -32602))
            self.assertIn("callgate blocked", seen["result"]["content"][0]["text"])
        self.assertEqual(self.log.read_text(), "")

    def test_a_cancelled_call_never_runs(self):
        async def use(server, mode, text):
            async with Client(server, mode=mode) as client:
                before = len(self.verdicts())
                call = asyncio.create_task(client.call_tool("post", {"text": text}))
                await asyncio.to_thread(self.wait_for, self.pending)
                call.cancel()
                await asyncio.to_thread(self.wait_for, lambda: len(self.verdicts()) > before)
                self.machine.approve()
                await client.list_tools()

        with_sessions, without = self.over_http(), self.over_http("stateless")
        cases = [(with_sessions, "legacy"), (with_sessions, "auto"), (without, "legacy")]
        for number, (server, mode) in enumerate([*cases, (self.over_stdio(*NOTES, self.log), "auto")]):
            asyncio.run(use(server, mode, str(number)))
        self.assertEqual((self.verdicts(), self.log.read_text()), (["ask"] * 4, ""))

    def test_over_http_a_call_is_cancelled_though_its_response_stays_open(self):
        def send(url, message, session, method="POST"):
            headers = {"Accept": "application/json, text/event-stream", **session}
            request = urllib.request.Request(
                url, json.dumps({"jsonrpc": "2.0", **message}).encode(), headers, method=method
            )
            with urllib.request.urlopen(request, timeout=60) as response:
                return response.headers["Mcp-Session-Id"], response.read().decode()

        def call(number):
            return {
                "id": number,
                "method": "tools/call",
                "params": {"name": "post", "arguments": {"text": str(number)}},
            }

        def cancellation(number):
            return {"method": "notifications/cancelled", "params": {"requestId": number}}

        pool = self.enterContext(ThreadPoolExecutor())
        stateless = self.over_http("stateless")
        held = pool.submit(send, stateless, call(1), {})
        self.wait_for(self.pending)
        send(stateless, cancellation(1), {})
        self.assertIn("did not run this call", held.result()[1])
        self.machine.approve()

        url = self.over_http()
        about = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
        session = {"Mcp-Session-Id": send(url, {"id": 0, "method": "initialize", "params": about}, {})[0]}
        held = pool.submit(send, url, call(2), session)
        self.wait_for(self.pending)
        send(url, {}, session, method="DELETE")
        self.assertEqual(held.result()[1], "")
        self.machine.approve()
        self.assertEqual((self.verdicts(), self.log.read_text()), (["ask"] * 2, ""))
