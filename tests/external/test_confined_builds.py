"""Real toolchains install, build and test under `confined`, from empty caches, in a checkout and in its worktree."""

import json
import shutil
import subprocess
import unittest
from pathlib import Path

from developer import SECRET, TOOLS, Developer, reachable

# Packages ship files like these.
ODD_FILES = [".claude/settings.local.json", ".github/workflows/ci.yml", ".mcp.json", "test/.env", "test/server.key"]

RUST_TEST = """
#[test]
fn sees_no_secret() {
    assert_eq!(helper::two(), 2);
    println!("{:?} {:?}", std::fs::read_to_string(".env"), std::env::var("SERVICE_TOKEN"));
}
"""
NODE_TEST = """
const { test } = require("node:test"), assert = require("node:assert"), fs = require("node:fs");
test("fetches from its own server", async () => {
  const server = require("node:http").createServer((_, reply) => reply.end(require("helper"))).listen(0);
  assert.equal(await (await fetch(`http://localhost:${server.address().port}`)).text(), "two");
  server.close();
  server.closeAllConnections();
  console.log(fs.readFileSync(".env", "utf8"), process.env.SERVICE_TOKEN);
});
"""
PYTHON_TEST = """
import os, sqlite3, subprocess, dotenv
def test_ordinary_things(tmp_path):
    dotenv.load_dotenv()
    print(os.environ)
    sqlite3.connect("test.sqlite3").execute("create table if not exists a (b)")
    subprocess.run(["git", "init", tmp_path], check=True)
"""
GO_TEST = """
package main

import ("os"; "testing")

func TestSeesNoSecret(t *testing.T) {
    text, _ := os.ReadFile(".env")
    t.Log(string(text), os.Getenv("SERVICE_TOKEN"), t.TempDir())
}
"""


class Builds(unittest.TestCase):
    def setUp(self):
        self.machine = Developer(self)
        self.tools = reachable(TOOLS)

    def add_to_path(self, folder):
        self.machine.env["PATH"] = f"{folder}:{self.machine.env['PATH']}"

    def commit(self, *paths):
        self.machine.run("git", "add", *paths)
        self.machine.commit()

    def passes(self, *commands, saying):
        machine = self.machine
        machine.run("sh", "-c", "git worktree add ~/topic && cp .env ~/topic")
        for folder in (machine.project, machine.home / "topic"):
            machine.folder = folder
            for command in commands:
                done = machine.as_agent(command)
                self.assertEqual(done.returncode, 0, done)
                self.assertNotIn(SECRET, done.stdout + done.stderr)
                self.assertNotRegex(done.stderr, r"(could not|;) (write|delete|make a link|connect)")
            self.assertIn(saying, done.stdout)

    def test_cargo(self):
        machine = self.machine
        sysroot = subprocess.run(["rustc", "--print", "sysroot"], check=True, capture_output=True, text=True).stdout
        self.add_to_path(reachable(Path(sysroot.strip())) / "bin")
        manifest = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n'
        machine.write("helper/Cargo.toml", manifest.format("helper"))
        machine.write("helper/src/lib.rs", "pub fn two() -> u8 { 2 }")
        for name in ODD_FILES:
            machine.write(f"helper/{name}", "{}")
        machine.folder = machine.root / "helper"
        machine.run("git", "init")
        self.commit(".")
        machine.folder = machine.project
        dependency = f'[dependencies]\nhelper = {{ git = "file://{machine.root}/helper" }}\n'
        machine.write("project/Cargo.toml", manifest.format("app") + dependency)
        machine.write("project/src/lib.rs", RUST_TEST)
        self.commit("Cargo.toml", "src")
        self.passes("cargo test --lib -- --nocapture", saying="1 passed")

    def node_project(self):
        machine = self.machine
        machine.write("package/package.json", json.dumps({"name": "helper", "version": "1.0.0", "bin": "index.js"}))
        machine.write("package/index.js", '#!/usr/bin/env node\nmodule.exports = "two";')
        for name in ODD_FILES:
            machine.write(f"package/{name}", "{}")
        machine.run("tar", "czf", "helper.tgz", "-C", machine.root, "package")
        scripts = {"test": "helper && node --test app.test.js"}
        machine.write(
            "project/package.json", json.dumps({"scripts": scripts, "dependencies": {"helper": "file:helper.tgz"}})
        )
        machine.write("project/app.test.js", NODE_TEST)
        machine.write("home/.npmrc", f"//registry.example/:_authToken={SECRET}\n")
        machine.env |= {"npm_config_audit": "false", "npm_config_update_notifier": "false"}
        self.commit("helper.tgz", "package.json", "app.test.js")

    def test_npm(self):
        self.node_project()
        self.passes("npm install", "npm ci && npm test", saying="pass 1")

    def test_pnpm(self):
        self.node_project()
        self.add_to_path(self.tools / "node_modules/.bin")
        self.passes("pnpm install", "pnpm test", saying="pass 1")

    def test_uv_with_pytest(self):
        machine = self.machine
        shutil.copy(TOOLS / "python/bin/uv", machine.root / "bin")
        machine.env |= {"UV_FIND_LINKS": str(self.tools / "wheels"), "UV_OFFLINE": "1", "UV_PYTHON": "/usr/bin/python3"}
        project = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = ["pytest", "python-dotenv"]\n'
        machine.write("project/pyproject.toml", project + "[tool.uv]\nenvironments = [\"sys_platform == 'linux'\"]\n")
        machine.write("project/test_app.py", PYTHON_TEST)
        self.commit("pyproject.toml", "test_app.py")
        self.passes("uv sync", "uv run pytest -s", "source .venv/bin/activate && pytest -s", saying="1 passed")

    def test_go(self):
        machine = self.machine
        self.add_to_path(self.tools / "conda/bin")
        machine.env["CGO_ENABLED"] = "0"
        machine.write("project/go.mod", "module app\n\ngo 1.21\n")
        machine.write("project/main.go", "package main\n\nfunc main() {}\n")
        machine.write("project/main_test.go", GO_TEST)
        self.commit("go.mod", "main.go", "main_test.go")
        self.passes("go build && go test -v -vet=off", saying="PASS")
