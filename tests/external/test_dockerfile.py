"""The Dockerfile's command, with its user and variables, on a root that has only the program and its libraries.

No image is built here. The release workflow builds one and starts it.
"""

import json
import os
import re
import shutil
import signal
import subprocess
import tempfile
import tomllib
import unittest
import urllib.request
from pathlib import Path

from machine import CALLGATE, ROOT

TEXT = (ROOT / "Dockerfile").read_text()
# The last of each instruction, which is the final stage's.
FINAL = dict(re.findall(r"^([A-Z]+) (.*)", TEXT, re.MULTILINE))


def lay_out(root, user):
    libraries = re.findall(r"(/\S+) \(0x", subprocess.check_output(["ldd", CALLGATE], text=True))
    for source, place in [(CALLGATE, FINAL["COPY"].split()[-1]), *zip(libraries, libraries)]:
        (root / place[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / place[1:])
    volume = root / FINAL["VOLUME"][1:]
    volume.mkdir(parents=True)
    os.chown(volume, user, user)
    root.chmod(0o755)


class Dockerfile(unittest.TestCase):
    def test_it_builds_with_the_rust_that_the_crates_need(self):
        needed = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["rust-version"]
        self.assertIn(f"FROM rust:{needed}-", TEXT)

    def test_the_server_starts_stops_and_keeps_its_state_in_the_volume(self):
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        user, group = FINAL["USER"].split(":")
        lay_out(root, int(user))
        words = [shutil.which("unshare"), "--root", root, "--setuid", user, "--setgid", group]
        words += json.loads(FINAL["ENTRYPOINT"]) + json.loads(FINAL["CMD"])
        env = dict([FINAL["ENV"].split("=")])
        token = None
        for _ in range(2):
            with subprocess.Popen(words, env=env, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as server:
                try:
                    self.assertTrue(any("listening on" in line for line in server.stderr))
                    token = token or server.stdout.readline().split()[-1]
                    url = f"http://127.0.0.1:{FINAL['EXPOSE']}/v1/approvals"
                    request = urllib.request.Request(url, headers={"Authorization": f"Bearer {token}"})
                    with urllib.request.urlopen(request) as response:
                        self.assertEqual(response.status, 200)
                finally:
                    server.send_signal(signal.SIGTERM)
                self.assertEqual(server.wait(60), 0)
