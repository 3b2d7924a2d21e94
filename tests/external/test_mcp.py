"""The proxy, between the official MCP client library and real servers."""

import asyncio
import json
import socket
import subprocess
import sys
import time
import unittest
import urllib.error
import urllib.request
from pathlib import Path

from machine import AGENTS, CALLGATE, Machine
from mcp import Client, StdioServerParameters
from mcp.types import ElicitResult, ListRootsResult, Root

POLICY = """
extends = ["secrets"]
default = "ask"
rule = [{ verdict = "allow", mcp = "*/*", read_only = true }, { verdict = "deny", mcp = "*/wipe" }]
"""
NOTES = [sys.executable, str(Path(__file__).with_name("notes_server.py"))]


class Proxy(unittest.TestCase):
    def setUp(self):
        self.machine = Machine(self)
        self.machine.write("home/.config/callgate/policy.toml", POLICY)
        self.machine.run("callgate", "check", "true")
        self.log = self.machine.write("log", "")

    def over_stdio(self, *server):
        words = ["mcp", "--name", "s", "--", *map(str, server)]
        return StdioServerParameters(command=str(CALLGATE), args=words, env=self.machine.env, cwd=self.machine.project)

    def start(self, *words, **options):
        process = self.enterContext(
            subprocess.Popen(words, env=self.machine.env, cwd=self.machine.project, text=True, **options)
        )
        self.addCleanup(process.kill)
        return process

    def over_http(self):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.server = self.start(*NOTES, self.log, str(port), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        proxy = self.start(
            "callgate", "mcp", "--name", "s", "--url", f"http://127.0.0.1:{port}/mcp", stderr=subprocess.PIPE
        )
        return proxy.stderr.readline().split()[-1]

    def test_the_real_filesystem_server(self):
        project = self.machine.project
        self.machine.write("project/.env", "KEY=1")

        async def use():
            async with Client(self.over_stdio(AGENTS / ".bin/mcp-server-filesystem", project)) as client:
                await client.list_tools()
                read = await client.call_tool("read_text_file", {"path": f"{project}/README.md"})
                secret = await client.call_tool("read_text_file", {"path": f"{project}/.env"})
                self.assertEqual((read.content[0].text, secret.is_error), ("hello\n", True))
                write = ("write_file", {"path": f"{project}/new", "content": "x"})
                self.assertEqual(((await client.call_tool(*write)).is_error, self.machine.made()), (True, []))
                self.machine.approve()
                self.assertEqual(((await client.call_tool(*write)).is_error, self.machine.made()), (False, ["new"]))

        asyncio.run(use())

    def test_the_real_filesystem_server_starts_a_relative_path_from_its_own_folders(self):
        home, project = self.machine.home, self.machine.project
        rule = 'default = "allow"\nrule = [{ verdict = "deny", read = "~/keys/**" }]'
        self.machine.write("home/.config/callgate/policy.toml", rule)
        for name in ("home/keys/id", "home/my notes/a", "project/keys/id"):
            self.machine.write(name, name)
        server = AGENTS / ".bin/mcp-server-filesystem"

        async def read(parameters, roots, path):
            async def list_roots(_context):
                return ListRootsResult(roots=[Root(uri=root.as_uri()) for root in roots])

            async with Client(parameters, mode="legacy", list_roots_callback=list_roots if roots else None) as client:
                # The server does not say when it has taken the roots.
                for _ in range(600 if roots else 0):
                    allowed = await client.call_tool("list_allowed_directories", {})
                    if allowed.content[0].text.splitlines()[1:] == list(map(str, roots)):
                        break
                    await asyncio.sleep(0.1)
                return (await client.call_tool("read_text_file", {"path": path})).content[0].text

        for folders, roots, path, file in [
            (["~"], [], "keys/id", "home/keys/id"),
            (["~"], [], "my notes/a", "home/my notes/a"),
            (["missing", home, project], [], "keys/id", "home/keys/id"),
            ([project, home], [], "keys/id", "project/keys/id"),
            ([project, home / "my notes", home / "keys"], [], "../keys/id", "home/keys/id"),
            ([project], [home], "keys/id", "home/keys/id"),
            ([], [home / "my notes", home], "../keys/id", "home/keys/id"),
        ]:
            with self.subTest(folders=folders, roots=roots, path=path):
                gated = self.over_stdio(server, *folders)
                direct = gated.model_copy(update={"command": str(server), "args": list(map(str, folders))})
                self.assertEqual(asyncio.run(read(direct, roots, path)), file)
                expected = "callgate blocked" if file == "home/keys/id" else file
                self.assertIn(expected, asyncio.run(read(gated, roots, path)))

    def test_elicitation_in_both_eras_over_both_transports(self):
        async def answer(_context, params):
            return (
                ElicitResult(action="accept", content={})
                if "text: yes" in params.message
                else ElicitResult(action="decline")
            )

        async def use(server, mode):
            async with Client(server, mode=mode, elicitation_callback=answer) as client:
                self.assertEqual(client.protocol_version >= "2026", mode == "auto")
                await client.list_tools()
                calls = [("look", {}), ("wipe", {}), ("post", {"text": "yes"}), ("post", {"text": "no"})]
                return [(await client.call_tool(*call)).is_error for call in calls]

        for server in (self.over_stdio(*NOTES, self.log), self.over_http()):
            for mode in ("legacy", "auto"):
                with self.subTest(server=server, mode=mode):
                    self.log.write_text("")
                    self.assertEqual(asyncio.run(use(server, mode)), [False, True, False, True])
                    self.assertEqual(self.log.read_text(), "look\nyes\n")

    def test_bad_http_requests_and_a_dead_server(self):
        url = self.over_http()
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "wipe"}}

        def refusal(body, **headers):
            with self.assertRaises(urllib.error.HTTPError) as raised:
                urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=60)
            with raised.exception as response:
                return response.code, json.load(response)["error"]["code"]

        self.assertEqual(refusal(call, Origin="https://example.com"), (403, -32600))
        self.assertEqual(refusal(call, Host="example.com"), (403, -32600))
        self.assertEqual(refusal(call, **{"Mcp-Name": "=?base64?bG9vaw==?="}), (400, -32020))
        self.assertEqual(refusal([call]), (400, -32600))
        self.server.kill()
        self.server.wait()
        self.assertEqual(refusal({"jsonrpc": "2.0", "id": 2, "method": "ping"}), (502, -32603))
        self.assertEqual(self.log.read_text(), "")
