"""The inbox in Chromium. This starts the servers, and inbox/suite.mjs has the steps.

INBOX_TESTS is a pattern for the names of the scenarios to run. SCREENSHOTS is a folder for a picture of each page.
"""

import contextlib
import json
import os
import subprocess
import unittest
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from team import CALLGATE, Home, Postgres, Server

SUITE = Path(__file__).parent / "inbox/suite.mjs"
# A connected machine's heartbeats are five seconds apart, but no scenario needs it to count as alive.
OPTIONS = ["--dead-after", "4"]
# As many as suite.mjs has.
LANES = 2


def start_team(stack, database):
    """The browser gets the last server and everyone else the first, so that with two, each change crosses over."""
    servers = [Server(stack, database, *OPTIONS) for _ in range(2 if database else 1)]
    roles = {"ci": "runner", "ann": "approver", "bob": "approver", "ops": "admin"}
    tokens = {name: servers[0].token(name, role) for name, role in roles.items()}
    machine = Home(stack)
    machine.connect(servers[0].url, tokens["ci"])
    return {
        "pageUrl": servers[-1].url,
        "apiUrl": servers[0].url,
        "tokens": tokens,
        "machine": {"program": str(CALLGATE), "env": machine.env, "root": str(machine.root)},
    }


class Inbox(unittest.TestCase):
    def test_a_desktop_on_two_replicas_and_a_phone_on_the_embedded_store(self):
        stack = self.enterContext(contextlib.ExitStack())
        home = Home(stack)
        postgres = Postgres(stack)
        with ThreadPoolExecutor() as pool:
            desktop = [pool.submit(start_team, stack, postgres.database()) for _ in range(LANES)]
            phone = [pool.submit(start_team, stack, None) for _ in range(LANES)]
        teams = {"desktop": [team.result() for team in desktop], "phone": [team.result() for team in phone]}

        env = {name: os.environ[name] for name in ["PATH", "AGENTS", "SCREENSHOTS"] if name in os.environ}
        env |= {"HOME": str(home.root), "TEAMS": json.dumps(teams)}
        only = [f"--test-name-pattern={os.environ['INBOX_TESTS']}"] if "INBOX_TESTS" in os.environ else []
        words = ["node", "--test-reporter=spec", *only, SUITE]
        done = subprocess.run(words, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        self.assertRegex(done.stdout, r"pass [1-9]")
