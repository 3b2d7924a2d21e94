"""The example modules, and a real OCI registry on loopback."""

import base64
import importlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
import unittest
import urllib.request
from pathlib import Path
from unittest import mock

BUILT = Path(os.environ["BUILT"])
ROOT = Path(__file__).parents[2]
PINNED_INSTALLS = ROOT / "policies/modules/pinned-installs"
TOKEN = "ghp_" + "aB3dE5gH7jK9" * 3


class Modules(unittest.TestCase):
    def setUp(self):
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.root / "project").mkdir()
        self.env = {"HOME": str(self.root)}

    def callgate(self, *words, stdin="", fails=False):
        options = {"env": self.env, "cwd": self.root / "project", "capture_output": True, "text": True, "timeout": 300}
        done = subprocess.run([os.environ["CALLGATE"], *words], input=stdin, check=False, **options)
        self.assertEqual(done.returncode != 0, fails, done.stderr + done.stdout)
        return done.stderr if fails else done.stdout

    def objections(self, *calls):
        lines = "".join(json.dumps({"command": call} if isinstance(call, str) else call) + "\n" for call in calls)
        decisions = map(json.loads, self.callgate("check", "--calls", "-", "--json", stdin=lines).splitlines())
        return [decision["verdict"] if decision["rule"].startswith("module:") else None for decision in decisions]

    def test_the_secret_scanner_in_rust(self):
        self.callgate("module", "add", BUILT / "secret-scan.wasm")
        patch = "*** Begin Patch\n*** Update File: a\n@@\n{}token = " + TOKEN + "\n*** End Patch\n"
        leaks = [
            {"tool": "Write", "args": {"file_path": "a", "content": f"x\n{TOKEN}\n"}},
            {"tool": "MultiEdit", "args": {"file_path": "a", "edits": [{"new_string": TOKEN}]}},
            {"tool": "apply_patch", "args": patch.format("+")},
            f"cat > a <<E\n{TOKEN}\nE",
        ]
        harmless = [
            {"tool": "Edit", "args": {"file_path": "a", "old_string": TOKEN, "new_string": "ghp_" + "x" * 36}},
            {"tool": "apply_patch", "args": patch.format("-")},
            {"tool": "Write", "args": {"file_path": "a", "content": "plain words\n" * 2_000_000}},
            f"grep -r {TOKEN} . 2>/dev/null",
        ]
        self.assertEqual(self.objections(*leaks, *harmless), ["deny"] * 4 + [None] * 4)
        self.assertIn(" 0 problems", self.callgate("module", "fuzz", BUILT / "secret-scan.wasm"))

    def test_the_pinned_installs_rule_in_python(self):
        # It runs natively, on the real bindings. test_module_projects.py runs Python as a component.
        bindings = self.root / "bindings"
        subprocess.run(["componentize-py", "-q", "-d", ROOT / "wit", "-w", "rule", "bindings", bindings], check=True)
        self.enterContext(mock.patch.object(sys, "path", [str(bindings), str(PINNED_INSTALLS), *sys.path]))
        rule = importlib.import_module("pinned_installs")

        def objection(command):
            return rule.WitWorld().judge(None, [rule.Action_Run(part.split()) for part in command.split("&&")])

        loose = ["pip install requests", "cd web && npm i -D @types/node@latest", "python3 -m pip install a==1 b"]
        pinned = ["pip install -r requirements.txt -e .", "npm install", "uv add httpx==0.28.1", "echo npm i x"]
        names = ["requests", "@types/node@latest", "b"]
        asks = [rule.wit_world.Objection_Ask(f"Give an exact version of {name}.") for name in names]
        self.assertEqual([objection(command) for command in loose + pinned], asks + [None] * 4)

    def registry(self, **more):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            host = f"127.0.0.1:{probe.getsockname()[1]}"
        settings = {"version": "0.1", "storage": {"inmemory": {}}, "http": {"addr": host}, **more}
        (self.root / "registry.yml").write_text(json.dumps(settings))
        words = ["docker-registry", "serve", self.root / "registry.yml"]
        registry = self.enterContext(subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
        self.addCleanup(registry.kill)
        time.sleep(1)
        return host

    def registry_with_login(self):
        (self.root / "users").write_text("ann:$2b$04$aWMljeiGyFQFB26B2czJbODx/.eAGui3hAD5dX/xKZo4wQCuoSmMa\n")
        return self.registry(auth={"htpasswd": {"realm": "test", "path": str(self.root / "users")}})

    def test_a_registry_that_wants_a_login(self):
        host = self.registry_with_login()
        push = ["module", "push", BUILT / "secret-scan.wasm", f"{host}/team/scan:1"]
        self.assertIn("cannot push", self.callgate(*push, fails=True))
        self.env |= {"CALLGATE_REGISTRY_USER": "ann", "CALLGATE_REGISTRY_PASSWORD": "wrong guess"}
        self.assertNotIn("wrong guess", self.callgate(*push, fails=True))
        self.env["CALLGATE_REGISTRY_PASSWORD"] = "open sesame"
        self.callgate(*push)
        self.callgate("module", "pull", push[-1], "--name", "scan")
        self.assertEqual(self.objections(f"echo {TOKEN} > a"), ["deny"])

    def test_dockers_logins_are_used_and_pass_no_proxy(self):
        host = self.registry_with_login()
        proxy = self.enterContext(socket.create_server(("127.0.0.1", 0)))
        proxy.setblocking(False)
        self.env |= dict.fromkeys(
            ["HTTP_PROXY", "http_proxy", "ALL_PROXY"], f"http://127.0.0.1:{proxy.getsockname()[1]}"
        )
        helper = self.root / "docker-credential-test"
        helper.write_text(f"""#!/bin/sh
read -r host
[ "$1 $host" = "get {host}" ] && echo '{{"Username": "ann", "Secret": "open sesame"}}' && exit
echo "credentials not found in native keychain" && exit 1
""")
        helper.chmod(0o755)
        self.env["PATH"] = str(self.root)
        (self.root / ".docker").mkdir()
        file = self.root / ".docker/config.json"
        login = {"auth": base64.b64encode(b"ann:open sesame").decode()}
        push = ["module", "push", BUILT / "secret-scan.wasm", f"{host}/team/scan:1"]
        pull = ["module", "pull", push[-1], "-o", self.root / "copy.wasm"]

        file.write_text("\ufeff" + json.dumps({"auths": {host: login}}, indent=1).replace("\n", "\r\n"))
        self.callgate(*push)
        for settings in [
            {"auths": {f"https://{host}/v2/": login}},
            {"auths": {host: {}}, "credsStore": "test"},
            {"credHelpers": {host: "test"}, "credsStore": "missing"},
        ]:
            file.write_text(json.dumps(settings))
            self.callgate(*pull)
        for text, cause in [('{"credsStore": "missing"}', "cannot be run"), ('{"auths": {', "not valid JSON")]:
            file.write_text(text)
            self.assertRegex(self.callgate(*pull, fails=True), f"{file}: .*{cause}")
        file.write_text(json.dumps({"auths": {"other.example": login}, "credsStore": "test"}))
        by_name = [*pull[:2], push[-1].replace("127.0.0.1", "localhost"), *pull[3:]]
        self.assertNotIn("no login was sent", self.callgate(*by_name, fails=True))
        self.env["DOCKER_CONFIG"] = str(self.root)
        (self.root / "config.json").write_text(json.dumps({"auths": {by_name[2].split("/")[0]: login}}))
        self.callgate(*by_name)
        self.assertRaises(BlockingIOError, proxy.accept)

    def test_a_signed_module_goes_through_a_registry(self):
        host = self.registry()
        module = self.root / "scan.wasm"
        module.write_bytes((BUILT / "secret-scan.wasm").read_bytes())
        subprocess.run(["openssl", "genpkey", "-algorithm", "ed25519", "-out", self.root / "key.pem"], check=True)
        key = json.loads(self.callgate("module", "sign", module, "--key", self.root / "key.pem", "--json"))["key"]
        (self.root / ".config/callgate").mkdir(parents=True)
        (self.root / ".config/callgate/policy.toml").write_text(f"modules.trusted_keys = ['{key}']")

        pinned = json.loads(self.callgate("module", "push", module, f"{host}/team/scan:1", "--json"))["reference"]
        accept = {"Accept": "application/vnd.oci.image.manifest.v1+json"}
        with urllib.request.urlopen(
            urllib.request.Request(f"http://{host}/v2/team/scan/manifests/1", headers=accept)
        ) as got:
            manifest = json.load(got)
        types = [manifest["config"]["mediaType"], *(layer["mediaType"] for layer in manifest["layers"])]
        self.assertEqual(types, ["application/vnd.wasm.config.v0+json", "application/wasm"])
        self.callgate("module", "pull", pinned, "--name", "scan", "-o", self.root / "copy.wasm")
        self.assertEqual((self.root / "copy.wasm").read_bytes(), module.read_bytes())
        self.assertEqual(self.objections(f"echo {TOKEN} > a"), ["deny"])

        self.callgate("module", "push", BUILT / "secret-scan.wasm", f"{host}/team/scan:bare")
        self.assertIn(
            "not signed", self.callgate("module", "pull", f"{host}/team/scan:bare", "--name", "b", fails=True)
        )
        self.assertIn("cannot pull", self.callgate("module", "pull", f"{host}/team/none:1", "--name", "b", fails=True))

    def test_a_registry_cannot_bring_back_an_old_or_renamed_module(self):
        host = self.registry()
        module = self.root / "scan.wasm"
        module.write_bytes((BUILT / "secret-scan.wasm").read_bytes())
        key = self.callgate("module", "keygen", "key.pem").strip()
        (self.root / ".config/callgate").mkdir(parents=True)
        (self.root / ".config/callgate/policy.toml").write_text(f"[modules]\ntrusted_keys = '{key}'\nminimum.scan = 2")
        latest = f"{host}/team/scan:latest"

        def publish(*options):
            self.callgate("module", "sign", module, "--key", "key.pem", *options)
            self.callgate("module", "push", module, latest)

        publish("--version", "2")
        self.callgate("module", "pull", latest, "--name", "scan", "-o", "copy.wasm")
        self.assertEqual((self.root / "project/copy.wasm.sig").read_text(), (self.root / "scan.wasm.sig").read_text())
        for options, cause in [
            (["--version", "1"], "it is version 1"),
            ([], "names no version"),
            (["--version", "3", "--name", "lint"], "it is signed as `lint`"),
        ]:
            publish(*options)
            self.assertIn(cause, self.callgate("module", "pull", latest, "--name", "scan", fails=True))
        self.assertEqual(json.loads(self.callgate("module", "list", "--json"))[0]["version"], 2)
