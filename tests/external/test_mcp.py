"""The proxy, between the official MCP client library and real servers."""

import asyncio
import json
import threading
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, HTTPServer

from machine import AGENTS
from mcp import Client
from mcp.types import ElicitResult, ListRootsResult, Root
from proxies import NOTES, ProxyCase


class Proxy(ProxyCase):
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

    def test_the_real_server_redirects_to_its_path_without_the_slash(self):
        async def use(url):
            async with Client(url) as client:
                await client.list_tools()
                return [(await client.call_tool(name, {})).is_error for name in ("look", "wipe")]

        self.assertEqual(asyncio.run(use(self.over_http(path="/mcp/"))), [False, True])

    def test_only_a_307_or_308_within_the_origin_is_followed(self):
        arrived = []

        class Redirects(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                is_there = self.path == "/mcp/"
                self.send_response(200 if is_there else request["params"]["status"])
                self.send_header("Location", request["params"]["to"])
                self.end_headers()
                if is_there:
                    arrived.append(self.headers["Authorization"])
                    self.wfile.write(b'{"jsonrpc": "2.0", "id": 1, "result": {}}')

            def log_message(self, *_):
                pass

        servers = [self.enterContext(HTTPServer(("127.0.0.1", 0), Redirects)) for _ in range(2)]
        for server in servers:
            threading.Thread(target=server.serve_forever).start()
            self.addCleanup(server.shutdown)
        here, elsewhere = (f"http://127.0.0.1:{server.server_port}" for server in servers)
        url = self.before(f"{here}/mcp")

        def outcome(status, to):
            ping = {"jsonrpc": "2.0", "id": 1, "method": "ping", "params": {"status": status, "to": to}}
            request = urllib.request.Request(url, json.dumps(ping).encode(), {"Authorization": "Bearer t"})
            try:
                response = urllib.request.urlopen(request, timeout=60)
            except urllib.error.HTTPError as error:
                response = error
            with response:
                return response.status

        self.assertEqual([outcome(307, "/mcp/"), outcome(308, f"{here}/mcp/")], [200, 200])
        refused = [(307, f"{elsewhere}/mcp/"), (302, "/mcp/"), (303, "/mcp/"), (307, "/mcp")]
        self.assertEqual([outcome(*case) for case in refused], [502] * 4)
        self.assertEqual(arrived, ["Bearer t"] * 2)
