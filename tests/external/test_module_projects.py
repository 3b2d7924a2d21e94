"""Each language's module, from `module new` to a swap, outside the checkout and with the real compilers.

There is no network here, so the compilers that a project's README installs are those of .ci/install.
"""

import contextlib
import importlib.metadata
import json
import os
import subprocess
import unittest
from pathlib import Path

from team import Home

AGENTS = Path(os.environ["AGENTS"]).resolve()
ROOT = Path(__file__).parents[2]
CONFLICT = ("Write", {"file_path": "a.md", "content": "a\n<<<<<<< HEAD\nb\n"})

# It shows the whole call, so it proves that each key of a case arrives.
ECHO = """export function judge(call) {
  return { tag: "ask", val: JSON.stringify(call, (_, value) => (typeof value === "bigint" ? Number(value) : value)) };
}
"""
EVERY_KEY = """[[case]]
tool = "post"
server = "chat"
args = { to = ["é", 1, 1.5, true], on = 2027-01-01 }
agent = "codex"
cwd = "/srv/app/src"
workspace = "/srv/app"
read_only = true
expect = "ask"
[case.activity]
session_usd = 1
session_tokens = 2
session_calls = 3
day_usd = 4.5
day_tokens = 5
day_calls = 6
open_todos = 7
"""


class Projects(unittest.TestCase):
    def start(self, language):
        self.home = Home(self.enterContext(contextlib.ExitStack()))
        self.home.run("module", "new", "house", "--lang", language)
        self.folder = self.home.root / "project/house"

    def build(self, **variables):
        done = subprocess.run(
            [self.folder / "build"], env=os.environ | variables, capture_output=True, text=True, check=False
        )
        self.assertEqual(done.returncode, 0, done.stderr)

    def objections(self):
        """The module's reasons in a hook's replies to three calls."""
        found = []
        for call in [CONFLICT, "rm a b c d e f", "rm a b c d"]:
            reason = self.home.hook(call) or ""
            found.append(reason.partition("[module:house]: ")[2].partition(".")[0])
        return found

    def swap_in(self):
        # Compiling Python's interpreter can outlast the patience of `Home.run` on a busy machine.
        words = [self.home.program, "module", "test", "house.wasm"]
        said = subprocess.check_output(words, env=self.home.env, cwd=self.folder, text=True, timeout=900)
        self.assertEqual(said, "4 cases: 4 passed, 0 failed.\n")
        self.assertEqual(self.objections(), ["", "", ""])
        self.home.run("module", "add", "house/house.wasm")
        self.assertEqual(self.objections(), ["Resolve the merge conflict first", "This deletes 6 paths", ""])

    def edit_and_swap(self, source, **variables):
        path = self.folder / source
        path.write_text(path.read_text().replace(" = 5;", " = 1;"))
        self.build(**variables)
        self.home.run("module", "test", "house/house.wasm", code=1)
        cases = self.folder / "cases.toml"
        cases.write_text(cases.read_text().replace("rm a.txt b.txt", "rm a.txt"))
        self.home.run("module", "test", "house/house.wasm")
        self.home.run("module", "add", "house/house.wasm")
        self.assertEqual(self.objections()[2], "This deletes 4 paths")
        self.home.run("module", "rollback", "house")
        self.assertEqual(self.objections()[2], "")

    def test_rust(self):
        self.start("rust")
        toolchain = subprocess.check_output([ROOT / "scripts/wasm-toolchain"], text=True).strip()
        variables = {"PATH": f"{toolchain}:{os.environ['PATH']}", "CARGO_NET_OFFLINE": "true"}
        self.build(**variables)
        self.swap_in()
        self.edit_and_swap("src/lib.rs", **variables)

    def test_python(self):
        # Its component is slow to compile, so there is only one, and it replaces the secret scanner.
        self.start("python")
        pinned = f"componentize-py=={importlib.metadata.version('componentize-py')}\n"
        self.assertEqual((self.folder / "requirements.txt").read_text(), pinned)
        self.home.run("module", "add", Path(os.environ["BUILT"], "secret-scan.wasm"), "--name", "house")
        self.build()
        self.swap_in()

    def test_javascript(self):
        self.start("js")
        for package, version in json.loads((self.folder / "package.json").read_text())["devDependencies"].items():
            self.assertEqual(json.loads((AGENTS / package / "package.json").read_text())["version"], version)
        (self.folder / "node_modules").symlink_to(AGENTS)
        self.build()
        self.swap_in()
        self.edit_and_swap("rule.js")

        (self.folder / "rule.js").write_text(ECHO)
        (self.folder / "cases.toml").write_text(EVERY_KEY)
        self.build()
        call = json.loads(
            json.loads(self.home.run("module", "test", "house/house.wasm", "--json"))["cases"][0]["reason"]
        )
        self.assertEqual(json.loads(call.pop("args")), {"to": ["é", 1, 1.5, True], "on": "2027-01-01"})
        activity = {
            "session": {"usd": 1, "tokens": 2, "calls": 3, "unpriced": []},
            "day": {"usd": 4.5, "tokens": 5, "calls": 6, "unpriced": []},
            "openTodos": 7,
            "unmeasured": None,
        }
        place = {"cwd": "/srv/app/src", "workspace": ["/srv/app"]}
        self.assertEqual(
            call, {"agent": "codex", "tool": "post", "server": "chat", "readOnly": True, "activity": activity} | place
        )
