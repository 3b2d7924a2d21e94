"""The packages that tests/external/prepare has built, installed from their files by a user who is not root."""

import functools
import io
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tarfile
import tempfile
import unittest
import zipfile
from pathlib import Path

from developer import TOOLS, Developer, reachable
from machine import CALLGATE, HEADLESS, ROOT, shell

BUILT = Path(os.environ["BUILT"])
VERSION = subprocess.check_output([CALLGATE, "--version"], text=True).split()[1]
NEXT = "99.0.0"
LIBRARY = f"callgate-{VERSION}.tgz"
NATIVE = f"callgate-linux-x64-{VERSION}.tgz"
WHEEL = f"callgate-{VERSION}-cp311-abi3-manylinux2014_x86_64.manylinux_2_17_x86_64.whl"
POLICY = 'extends = ["confined"]\nrule = [{ id = "no", verdict = "deny", write = "denied" }]'
# A program still runs with this after its end.
MARK = b"the next version"


def documented(start):
    """The one command in the manual that starts so."""
    (line,) = re.findall(rf"^{start} .*", (ROOT / "docs/installing.md").read_text(), re.MULTILINE)
    return line


def in_next_version(name, content):
    if name.endswith(("/bin/callgate", "/scripts/callgate")):
        return content + MARK
    if name.endswith(("package.json", "METADATA", "RECORD")):
        return content.replace(VERSION.encode(), NEXT.encode())
    return content


@functools.cache
def next_release():
    """A folder with the same packages under a later version."""
    folder = Path(tempfile.mkdtemp(dir=BUILT))
    folder.chmod(0o755)
    for name in (LIBRARY, NATIVE):
        with (
            tarfile.open(BUILT / "packages" / name) as old,
            tarfile.open(folder / name.replace(VERSION, NEXT), "w:gz", compresslevel=0) as new,
        ):
            for member in old:
                content = in_next_version(member.name, old.extractfile(member).read())
                member.size = len(content)
                new.addfile(member, io.BytesIO(content))
    with (
        zipfile.ZipFile(BUILT / "packages" / WHEEL) as old,
        zipfile.ZipFile(folder / WHEEL.replace(VERSION, NEXT), "w") as new,
    ):
        for member in old.infolist():
            renamed = zipfile.ZipInfo(member.filename.replace(VERSION, NEXT))
            renamed.external_attr = member.external_attr
            new.writestr(renamed, in_next_version(member.filename, old.read(member)))
    return folder


class Newcomer(Developer):
    """Has npm, Python and uv, and neither callgate nor Rust."""

    def __init__(self, test):
        super().__init__(test, POLICY)
        self.built = reachable(BUILT)
        (self.root / "bin/callgate").unlink()
        for name in ("uv", "uvx"):
            (self.root / "bin" / name).symlink_to(reachable(TOOLS) / "python/bin" / name)
        self.env |= {"PIP_NO_INDEX": "1", "UV_OFFLINE": "1"}
        self.env["npm_config_prefix"] = str(self.home / ".local")
        self.put_on_path(self.home / ".local/bin")
        for name in ("callgate", "cargo", "rustc"):
            test.assertIsNone(shutil.which(name, path=self.env["PATH"]))

    def put_on_path(self, folder):
        self.env["PATH"] = f"{folder}:{self.env['PATH']}"

    def make_environment(self):
        self.run("python3", "-m", "venv", ".venv")
        self.put_on_path(self.project / ".venv/bin")

    def type(self, line, version=VERSION, check=True):
        """Runs a line that names the packages' files as `./NAME`."""
        folder = self.built / ("packages" if version == VERSION else next_release().name)
        words = [word.replace("./", f"{folder}/").replace(VERSION, version) for word in shlex.split(line)]
        return self.run(*words, check=check)

    def hook_program(self):
        settings = json.loads((self.home / ".claude/settings.json").read_text())
        return Path(shlex.split(settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"])[0])


class Packages(unittest.TestCase):
    def assert_gated(self, machine):
        """The script runs only if the hook can confine it, and must then fail to delete the hook's program."""
        program = machine.hook_program().resolve()
        machine.write("project/job.py", f"import os\nopen('confined', 'w')\nos.remove({str(program)!r})")
        machine.model.steps = [shell("claude", "touch denied"), shell("claude", "python3 job.py")]
        machine.run(*HEADLESS["claude"])
        self.assertIn("callgate blocked this call [no]", machine.model.requests[-1])
        self.assertEqual({"confined", "denied"} & set(machine.made()), {"confined"})
        self.assertTrue(program.exists())

    def check_life_of_a_copy(self, machine, install, command, folders):
        """`install` puts the package in place, if it needs that. `command` starts it, and `folders` hold it."""
        if install:
            machine.type(install)
        machine.type(f"{command} install claude --user")
        program = machine.hook_program()
        self.assertEqual(program, machine.home / ".local/state/callgate/bin/callgate")
        self.assertEqual(program.read_bytes()[:4], b"\x7fELF")
        machine.type(f"{command} doctor")

        if install:
            machine.type(install, NEXT)
        stale = machine.type(f"{command} doctor", NEXT, check=False)
        self.assertEqual(stale.returncode, 1)
        self.assertIn("another version or build than this one", stale.stdout)
        self.assertIn("the hook denied a sample call", stale.stdout)
        machine.type(f"{command} install claude --user", NEXT)
        self.assertTrue(program.read_bytes().endswith(MARK))
        machine.type(f"{command} doctor", NEXT)

        for folder in folders:
            shutil.rmtree(machine.root / folder)
        self.assert_gated(machine)

    def test_npm(self):
        folders = ["home/.local/lib", "home/.npm"]
        self.check_life_of_a_copy(Newcomer(self), documented("npm install"), "callgate", folders)

    def test_npx(self):
        command = documented("npx").removesuffix(" install claude --user")
        self.check_life_of_a_copy(Newcomer(self), None, command, ["home/.npm"])

    def test_pip_in_the_projects_environment(self):
        machine = Newcomer(self)
        machine.make_environment()
        self.check_life_of_a_copy(machine, documented("pip install"), "callgate", ["project/.venv"])

    def test_uvx(self):
        command = documented("uvx").removesuffix(" install claude --user")
        self.check_life_of_a_copy(Newcomer(self), None, command, ["home/.cache/uv"])

    def test_the_hook_follows_an_upgrade_by_uv_tool(self):
        machine = Newcomer(self)
        machine.type(documented("uv tool"))
        machine.run("callgate", "install", "claude", "--user")
        self.assertEqual(machine.hook_program(), machine.home / ".local/bin/callgate")
        machine.type(documented("uv tool"), NEXT)
        shutil.rmtree(machine.home / ".cache/uv")
        self.assertTrue(machine.hook_program().read_bytes().endswith(MARK))
        machine.run("callgate", "doctor")
        self.assert_gated(machine)

    def test_the_launcher_passes_on_input_exit_codes_and_signals(self):
        machine = Newcomer(self)
        machine.type(documented("npm install"))
        run = ["callgate", "run", "--agent", "claude", "--", "sh", "-c"]
        done = machine.run(*run, 'cat; echo "$0"; exit 9', "a  'b'", stdin="in ", check=False)
        self.assertEqual((done.returncode, done.stdout), (9, "in a  'b'\n"))
        for number in (signal.SIGTERM, signal.SIGINT):
            streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            with machine.start(*run, "echo up; exec sleep 600", **streams) as started:
                self.assertEqual(started.stdout.readline(), "up\n")
                started.send_signal(number)
                self.assertEqual(started.wait(60), 128 + number)
            self.assertEqual(machine.hook_files(), [])

        machine.type(f"npm install -g --offline ./{LIBRARY}", NEXT)
        self.assertIn("Install both at one version", machine.run("callgate", "doctor", check=False).stderr)

    def test_both_gates_record_where_the_command_looks(self):
        machine = Newcomer(self)
        machine.make_environment()
        machine.type(documented("pip install"))
        machine.type(f"npm install --prefix . --offline ./{LIBRARY} ./{NATIVE}")
        python = "from callgate import Call, Gate; Gate().decide(Call.shell('git push -f', workspace='/srv/app'))"
        machine.run("python", "-c", python)
        node = "import { Gate } from 'callgate'; new Gate().decide({ command: 'touch denied', workspace: '.' })"
        machine.run("node", "--input-type=module", "-e", node)
        self.assertEqual([entry["rule"] for entry in machine.ledger()], ["git-force-push", "no"])

    def test_a_platform_with_no_native_package_gets_load_and_a_message(self):
        machine = Newcomer(self)
        machine.type(f"npm install --prefix . --offline ./{LIBRARY}")
        program = "import { Gate, load } from 'callgate'; await load(); console.log('loaded'); new Gate()"
        done = machine.run("node", "--input-type=module", "-e", program, check=False)
        self.assertEqual(done.stdout, "loaded\n")
        self.assertRegex(done.stderr, "EngineError: .* not @callgate/linux-x64.* Only `load\\(\\)` works without it")
        done = machine.run("node_modules/.bin/callgate", "hook", "claude", check=False)
        self.assertEqual(done.returncode, 2)
        self.assertIn("build callgate with cargo", done.stderr)

    def test_the_add_on_names_no_symbol_newer_than_glibc_2_17(self):
        addon = BUILT / "node_modules/@callgate/linux-x64/callgate.node"
        headers = subprocess.check_output(["readelf", "--version-info", addon], text=True)
        self.assertLessEqual(max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", headers)), 17)

    def test_no_package_has_an_install_script(self):
        for name in (LIBRARY, NATIVE):
            with tarfile.open(BUILT / "packages" / name) as package:
                self.assertNotIn("scripts", json.load(package.extractfile("package/package.json")))

    def test_the_plugins_have_the_programs_version(self):
        for name in ("callgate/.claude-plugin/plugin.json", "gemini/gemini-extension.json"):
            self.assertEqual(json.loads((ROOT / "plugins" / name).read_text())["version"], VERSION)

    def test_the_program_runs_where_glibc_2_17_is_all_there_is(self):
        # scripts/portable must have built it, and be around this test.
        root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        subprocess.run(["tar", "-xzf", BUILT / "packages/callgate-linux-x86_64.tar.gz", "-C", root], check=True)
        headers = subprocess.check_output(["readelf", "--dynamic", "--version-info", root / "callgate"], text=True)
        self.assertLessEqual(max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", headers)), 17)
        self.assertNotRegex(headers, "RPATH|RUNPATH")

        libraries = Path(os.environ["CALLGATE_SYSROOT"], "lib64")
        self.assertEqual((libraries / "libc.so.6").resolve().name, "libc-2.17.so")
        (root / "lib64").mkdir()
        for name in {"ld-linux-x86-64.so.2", *re.findall(r"Shared library: \[(.*)\]", headers)}:
            # Every distribution has libgcc_s, and only a dev build loads it.
            (found,) = {path.resolve() for path in [*libraries.glob(name), *libraries.parents[2].glob(f"lib/{name}")]}
            shutil.copy(found, root / "lib64" / name)
        call = {"tool_name": "Bash", "tool_input": {"command": "git push -f"}}
        payload = json.dumps({"hook_event_name": "PreToolUse", "cwd": "/project"} | call)
        words = [shutil.which("unshare"), "--root", root, "/callgate", "hook", "claude", "--deadline", "100"]
        reply = subprocess.check_output(words, input=payload, env={"HOME": "/home/dev"}, text=True)
        self.assertIn("[git-force-push]", reply)
