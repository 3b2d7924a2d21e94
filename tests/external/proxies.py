"""Starts the proxy before a real MCP server, for the tests of both transports."""

import socket
import subprocess
import sys
import time
import unittest
from pathlib import Path

from machine import CALLGATE, Machine
from mcp import StdioServerParameters

POLICY = """
extends = ["secrets"]
default = "ask"
rule = [{ verdict = "allow", mcp = "*/*", read_only = true }, { verdict = "deny", mcp = "*/wipe" }]
"""
NOTES = [sys.executable, str(Path(__file__).with_name("notes_server.py"))]


class ProxyCase(unittest.TestCase):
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

    def over_http(self, *options, path="/mcp"):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        self.server = self.start(
            *NOTES, self.log, str(port), *options, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        return self.before(f"http://127.0.0.1:{port}{path}")

    def before(self, url):
        proxy = self.start("callgate", "mcp", "--name", "s", "--url", url, stderr=subprocess.PIPE)
        return proxy.stderr.readline().split()[-1]
