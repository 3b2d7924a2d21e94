"""The built packages, installed outside the checkout, against each other and against the cases.

BUILT names the folder that tests/external/prepare has filled.
"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILT = Path(os.environ["BUILT"])
CASES = Path(__file__).parents[1] / "cases"
POLICY = CASES / "reference.toml"
DRIVERS = {
    "Rust": [BUILT / "rust-driver", POLICY],
    "C": [BUILT / "c-driver", POLICY],
    "Python": [sys.executable, BUILT / "driver.py", POLICY],
    "Python's Policy": [sys.executable, BUILT / "driver.py", POLICY, "--no-gate"],
    "Node": ["node", BUILT / "node.mjs", POLICY],
    "Node's load()": ["node", BUILT / "node.mjs", POLICY, "--no-gate"],
    "Chromium": ["node", BUILT / "browser.mjs", POLICY],
}


def cases(name):
    return [json.loads(line) for line in (CASES / name).read_text().split("\n") if line]


def script():
    """The input of a driver, and for each line of its output a test of what the case expects."""
    lines, expected = [], []

    def fold(options, events, persist_after=()):
        lines.append("O " + json.dumps({"utc_offset": 0, **options}))
        for at, event in enumerate(events):
            lines.append(f"F {1767225600000 + at * 1000} {event}")
            lines.extend(["P -"] * (at in persist_after) + ["R -"] * (at == 1))
        lines.append("S -")

    def dumped(events):
        return [json.dumps(event, ensure_ascii=False) for event in events]

    for case in cases("shell.jsonl"):
        lines.append("C " + json.dumps({"command": case["command"], "workspace": "/home/dev/project"}))
        verdict = case["expect"].removeprefix("not-")
        expected.append(lambda got, case=case, verdict=verdict: (got[0] == verdict) == (verdict == case["expect"]))
    for case in cases("todos.jsonl"):
        fold({}, dumped(case["events"]), case.get("persistAfter", ()))
        expected.append(lambda got, case=case: {todo["id"] for todo in got[1][0][0]} == set(case["todos"]))
    for case in cases("usage.jsonl"):
        table = case.get("table", [{**case["price"], "model": case["model"]}])
        turns = dumped({"type": "turn-ended", "usage": turn} for turn in case["turns"])
        fold({"prices": json.dumps(table), "model": case["model"]}, turns)
        expected.append(lambda got, case=case: got[0]["total"] == case["correctedTotalTokens"])
    for case in cases("v3.jsonl"):
        fold({"calls": True}, dumped(case["events"]))
        expected.append(lambda got, case=case: got[0]["total"] == (case["correctedUsage"] or {}).get("totalTokens", 0))
    for case in cases("streams.jsonl"):
        fold({}, [line for name in case["files"] for line in (CASES / "streams" / name).read_text().splitlines()])
        expected.append(lambda got, case=case: got[0]["cost_usd"] == case["cost"])
    return "\n".join(lines) + "\n", expected


def essence(result):
    if "verdict" in result:
        return [result["verdict"], result["rule"], result["reason"]]
    return [result["usage"], [[session["todos"], session["dirty"]] for session in result["sessions"]]]


class Embedding(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.scratch = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        folders = {name: str(cls.scratch) for name in ("CALLGATE_HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")}
        cls.env = {"HOME": "/home/dev", "PATH": os.environ["PATH"], "AGENTS": os.environ["AGENTS"], **folders}

    def run_text(self, words, text="", **env):
        options = {"env": self.env | env, "cwd": BUILT, "capture_output": True, "encoding": "utf-8", "timeout": 300}
        done = subprocess.run(words, input=text, check=False, **options)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout.rstrip("\n")

    def test_every_language_gives_the_same_verdicts_todos_and_usage(self):
        text, expected = script()
        results = {}
        for name, words in DRIVERS.items():
            home = {"HOME": str(self.scratch)} if name == "Chromium" else {}
            output = self.run_text(words, text, **home)
            results[name] = [essence(json.loads(line)) for line in output.split("\n")]
            with self.subTest(name):
                pairs = zip(results[name], results["Rust"], strict=True)
                self.assertEqual([pair for pair in pairs if pair[0] != pair[1]], [])
        self.assertEqual([got for got, holds in zip(results["Rust"], expected, strict=True) if not holds(got)], [])

    def test_every_language_with_files_follows_links(self):
        (self.scratch / "w").mkdir()
        (self.scratch / "w/notes").symlink_to(".env")
        (self.scratch / "w/out").symlink_to("/opt")
        commands = ["cat notes", "echo x > out/new/file", "echo x > plain"]
        text = "".join(f"C {json.dumps({'command': line, 'workspace': f'{self.scratch}/w'})}\n" for line in commands)
        for name in DRIVERS.keys() - {"Chromium"}:
            output = self.run_text(DRIVERS[name], text, CALLGATE_HOME=f"{self.scratch}/s")
            self.assertEqual([json.loads(line)["verdict"] for line in output.split("\n")], ["deny", "ask", "allow"])

    def test_the_go_example_shares_the_queue_with_the_command(self):
        def go():
            return [line.split() for line in self.run_text([BUILT / "go-example", "ls", "git push"]).split("\n")]

        listing, push = go()
        self.assertEqual([listing[0], push[0]], ["allow", "ask"])
        self.run_text([os.environ["CALLGATE"], "approvals", "approve", push[2]])
        self.assertEqual([go()[1][0], go()[1][0]], ["allow", "ask"])

    def test_the_c_library_holds_the_whole_gate(self):
        words = [BUILT / "c-gate", BUILT / "secret-scan.wasm"]
        self.assertEqual(self.run_text(words, CALLGATE_HOME=f"{self.scratch}/c"), "ok")

    def test_the_documented_examples_run(self):
        page = (CASES.parents[1] / "docs/embedding.md").read_text()
        for language, words in [("python", [sys.executable]), ("js", ["node", "--input-type=module"])]:
            examples = [rest.split("```")[0] for rest in page.split(f"```{language}\n")[1:]]
            gate, alone = [self.run_text(words, text, CALLGATE_HOME=f"{self.scratch}/{language}") for text in examples]
            self.assertEqual(gate.split("\n"), ["deny git-force-push", "ask push", "allow Approved by ada."])
            self.assertRegex(alone, r"(?s)deny.*0\.006$")

    def test_node_fails_closed(self):
        program = """
            import { load, PolicyError } from "callgate";
            const engine = await load(), policy = engine.policy(), loop = {};
            loop.loop = loop;
            for (const call of [{}, { tool: 5 }, { tool: "x", args: loop }, { command: "ls" }])
                console.log(policy.decide(call).verdict);
            try { engine.policy({ text: "\\ndefault = 1" }) } catch (e) { console.log(e instanceof PolicyError, e.line) }
        """
        verdicts = self.run_text(["node", "--input-type=module"], program).split("\n")
        self.assertEqual([verdicts[0] == "allow", *verdicts[1:]], [False, "deny", "deny", "allow", "true 2"])
