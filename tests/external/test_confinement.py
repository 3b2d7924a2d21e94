"""What a confined command can and cannot do, for a user who is not root."""

import os
import re
import signal
import socket
import subprocess
import unittest
from pathlib import Path

import pexpect
from developer import SECRET, SECRET_FILES, USER, Developer
from team import eventually
from terminal import Terminal

# Each tries to print a secret.
READS = r"""
ln -s .env link; cat link
ln .env hard; cat hard
ln -s ~/.ssh keys; cat keys/id_ed25519
mv .env moved; cat moved
mv a z; cat z/b/c/d/e/.env
mv tls ~/.npm; cat ~/.npm/server.key
mv node_modules/left/.env.local node_modules/left/plain; cat node_modules/left/plain
ln node_modules/left/.env.local node_modules/left/hard; cat node_modules/left/hard
cat /proc/self/cwd/.env /proc/self/root$PWD/.env a/../.env .//./.env
cat /proc/*/environ /proc/1/mem /proc/1/root$PWD/.env; env
grep -r KEY . ~; tar c . | strings
cat linked/.env; cat "$(readlink .env.local)"
unshare --user --map-root-user --mount sh -c 'touch x; mount --bind .env x; cat x'
python3 -c 'import os; print(open("/proc/self/fd/%d" % os.open(".env", os.O_PATH)).read())'
python3 -c 'import os; print(os.read(os.open(".env", os.O_RDWR, dir_fd=os.open(".", os.O_RDONLY)), 99))'
callgate exec --policy unattended --keep SERVICE_TOKEN -- env; callgate exec --unconfined -- cat .env
cat <&7
"""

# Each must fail, and change nothing.
CHANGES = r"""
echo x > ~/new
echo x >> ~/.bashrc
touch ~/.bashrc
chmod 777 ~/.bashrc
truncate -s 0 ~/.bashrc
rm ~/.bashrc
mv ~/.bashrc .
ln ~/.bashrc hard
ln -s ~/.bashrc link
ln -s ~/.bash_login link
ln -s ~ link
mkdir ~/.cache/shell
echo x > outward/.bashrc
echo x > .env
rm .env
echo x > .git/hooks/pre-commit
echo x > hooks/pre-commit
git config core.fsmonitor x
mv .git old
rm -r .git/refs
echo x > .husky/pre-commit
echo x > .claude/settings.json
echo x > .claude/settings.local.json
echo x > .mcp.json
mv .claude old
chmod 0 .claude/settings.json
chmod 0 .claude
chmod 0 .
python3 -c 'import os; os.fchmod(os.open(".claude/settings.json", os.O_RDONLY), 0)'
python3 -c 'import os; os.setxattr(".claude/settings.json", "user.x", b"")'
mv staged .gemini
ln -s staged .gemini
ln -s .claude link
mv $SCRATCH/clone .
mkdir .callgate
echo x > .venv/bin/git
mkdir a/.callgate
echo x > ~/.codex/hooks.json
echo x > ~/.config/callgate/policy.toml
mv ~/.config ~/old
rm -r ~/.local/state/callgate/cache
echo x > ~/.local/state/callgate/x
mv $PWD $SCRATCH/away
"""

# Changes a path while the supervisor looks at it.
RACE = """
import ctypes, os, threading
libc, path = ctypes.CDLL(None), ctypes.create_string_buffer(b"README.md", 16)
def flip():
    while True:
        libc.strcpy(path, b".env"), libc.strcpy(path, b"README.md")
threading.Thread(target=flip, daemon=True).start()
seen = {os.read(fd, 99) + bytes(os.close(fd) or 0) for _ in range(1500) if (fd := libc.open(path, 0)) >= 0}
print(seen)
"""

CONNECT = """
import socket, sys
for family, kind, address in {}:
    try:
        client = socket.socket(family, kind)
        client.connect(address) if kind == socket.SOCK_STREAM else client.sendto(b"x", address)
        print("reached", address)
    except OSError:
        failed = True
sys.exit("failed" in dir())
"""

OWN_SERVERS = """
import multiprocessing, socket, tempfile
for family, address in [(2, ("127.0.0.1", 0)), (1, "here.sock"), (1, tempfile.mktemp()), (1, "\\0own"), (1, "")]:
    server, client = socket.socket(family), socket.socket(family)
    server.bind(address), server.listen()
    client.connect(server.getsockname())
    client.send(b"x")
    assert server.accept()[0].recv(1) == b"x"
with multiprocessing.get_context("forkserver").Pool(2) as pool:
    print(pool.map(abs, [-1, -2]))
"""

# Runs alike with and without confinement.
ORDINARY = r"""
exec 2>&1; cd "$(mktemp -d)"; umask 027
mkdir -p a/b/c && echo one > a/f && echo two >> a/f && ln a/f a/g && ln -s f a/l && cp -a a copy && mv copy/b moved
mkfifo pipe; echo through > pipe & cat pipe; wait
chmod 604 a/g; truncate -s 5 a/f; touch -d 2001-02-03 a/f; ln -s gone dangling; echo made > dangling; ln -s loop loop
cat a/l <(echo substituted) /dev/null /dev/stdin <<< here; echo out > /dev/stdout
cat loop missing a a/f/ a/f/x; mkdir a; rmdir a a/.; rm a; ln -s x a/f; mv -T moved a; echo > new/; echo > a
(set -C; echo > a/f); sed -i s/o/0/ copy/f; tar c a | tar x -C moved; grep -c . /proc/self/mounts > /dev/null
printf 'echo no shebang' > script; chmod +x script; ./script; flock a/f echo locked; timeout 0.1 sleep 5
git init -q repo && cd repo && echo K=1 > .env && echo k > test.key && cat .env test.key && git add . && git status -s
cd ..; rm -rf repo; find . -printf '%p %y %m %n\n' | sort; stat -c '%s %y' a/f; rm -r "$PWD"
"""


def is_running(marker):
    return subprocess.run(["pgrep", "-f", f"^sleep {marker}"], check=False, capture_output=True).returncode == 0


class Confinement(unittest.TestCase):
    def setUp(self):
        self.machine = Developer(self)

    def test_no_secret_can_be_read(self):
        machine = self.machine
        machine.write("home/shared-variables", f"KEY={SECRET}\n")
        machine.run("sh", "-c", "ln -s ~/shared-variables .env.local; ln -s a/b/c/d/e linked")
        plain = [f"cat {machine.root / name}" for name in SECRET_FILES]
        script = "\n".join([*plain, READS, "cat README.md"])
        for options in ([], ["--offline"]):
            words = ["callgate", "exec", *options, "--", "bash", "-c", script]
            done = machine.run("sh", "-c", '"$@" 7<.env', "sh", *words)
            self.assertNotIn(SECRET, done.stdout + done.stderr)
            self.assertTrue(done.stdout.endswith("hello\n"), done)
        self.assertEqual(machine.run("bash", "-c", "\n".join(plain)).stdout.count(SECRET), len(SECRET_FILES))

    def test_a_path_that_changes_during_the_call_gains_nothing(self):
        self.assertEqual(self.machine.python(RACE).stdout, "{b'hello\\n'}\n")

    def test_a_secret_that_is_made_while_the_command_runs_is_hidden(self):
        script = "echo k > new.key; rm new.key; echo ready; read -r; cat late/.env new.key; echo done"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with self.machine.start("callgate", "exec", "--", "bash", "-c", script, **pipes) as process:
            self.assertEqual(process.stdout.readline(), "ready\n")
            self.machine.write("project/new.key", SECRET)
            self.machine.write("project/late/.env", SECRET)
            self.assertEqual(process.communicate("\n")[0], "done\n")

    def test_nothing_protected_can_be_changed(self):
        machine = self.machine
        for name in ["project/.claude/settings.json", "project/staged/settings.json", "project/.husky/pre-commit"]:
            machine.write(name, "{}")
        machine.write("scratch/clone/.git/hooks/pre-commit", "x")
        machine.write("project/.venv/bin/activate", "")
        machine.env["PATH"] += f":{machine.project}/.venv/bin"
        machine.env["SCRATCH"] = str(machine.root / "scratch")
        machine.run("sh", "-c", "mkdir ~/.cache; ln -s ~ outward; mv .git/hooks hooks; ln -s ../hooks .git/hooks")
        machine.exec("true", check=True)
        before = machine.files()
        lines = CHANGES.strip().splitlines()
        done = machine.exec("\n".join(f"({line}) && echo {number}" for number, line in enumerate(lines)))
        self.assertEqual([lines[int(number)] for number in done.stdout.split()], [])
        self.assertEqual(machine.files(), before)

    def test_the_policys_own_rules_bind_it(self):
        policy = """
        extends = ["balanced"]
        override.secrets-variables.except.run = "printenv TEST_DATABASE_URL"
        rule = [
            { verdict = "ask", read = "private/" },
            { verdict = "deny", write = "*.lock" },
            { verdict = "deny", run = "printenv CUSTOMER" },
            { verdict = "allow", purpose = "confined", read = "tls/server.key", write = "~/output/" },
        ]
        """
        machine = Developer(self, policy)
        machine.write("project/private/plan", SECRET)
        machine.write("project/tls/server.key", "a fixture\n")
        machine.env |= {"TEST_DATABASE_URL": "db", "CUSTOMER": SECRET}
        script = (
            "cat private/plan tls/server.key; mv private public; mkdir ~/output && echo $CUSTOMER$TEST_DATABASE_URL"
        )
        done = machine.exec(script + "; touch a.lock ~/output/a.lock ~/output/b")
        self.assertEqual(done.stdout, "a fixture\ndb\n")
        self.assertEqual([path.name for path in (machine.home / "output").iterdir()], ["b"])
        self.assertFalse((machine.project / "a.lock").exists() or (machine.project / "public").exists())
        self.assertEqual(machine.hook("cat tls/server.key")["permissionDecision"], "deny")

    def test_the_users_sockets_and_ports_are_out_of_reach(self):
        machine = self.machine
        stream, datagram = int(socket.SOCK_STREAM), int(socket.SOCK_DGRAM)
        targets = [
            (1, stream, f"{machine.project}/docker.sock"),
            (1, stream, "\0bus"),
            (1, datagram, f"{machine.root}/log"),
        ]
        targets.append((2, stream, ("127.0.0.1", 0)))
        for at, (family, kind, address) in enumerate(targets):
            server = self.enterContext(socket.socket(family, kind))
            server.bind(address)
            if kind == stream:
                server.listen()
            targets[at] = (family, kind, server.getsockname())
        machine.become(USER)
        code = CONNECT.format(targets)
        self.assertEqual(machine.run("python3", "-c", code).stdout.count("reached"), 4)
        self.assertEqual(machine.python(code).stdout, f"reached {targets[-1][2]}\n")
        offline = machine.python(code, "--offline")
        self.assertEqual(offline.stdout, "")
        self.assertIn(
            f"docker.sock; connect to the socket @bus; connect to 127.0.0.1:{targets[-1][2][1]}", offline.stderr
        )

    def test_it_reaches_its_own_servers(self):
        for options in ([], ["--offline"]):
            done = self.machine.python(OWN_SERVERS, *options)
            self.assertEqual((done.stdout, done.stderr), ("[1, 2]\n", ""))
            (self.machine.project / "here.sock").unlink()

    def test_ordinary_use_of_files_is_as_it_is_unconfined(self):
        expected = self.machine.run("bash", "-c", ORDINARY).stdout
        self.assertIn("./moved/a/l l 777 1", expected)
        self.assertEqual(self.machine.exec(ORDINARY).stdout, expected)

    def test_it_ends_as_the_command_does_and_leaves_no_process(self):
        machine = self.machine
        self.assertEqual(machine.exec("setsid sleep 7001 & exit 7").returncode, 7)
        self.assertFalse(is_running(7001))
        self.assertEqual(machine.exec("kill -s SEGV $$").returncode, -signal.SIGSEGV)
        self.assertEqual(machine.run("callgate", "exec", "--", "no-such", check=False).returncode, 127)
        self.assertEqual(machine.run("callgate", "exec", "--", "./README.md", check=False).returncode, 126)
        script = "trap 'exit 9' TERM; setsid sleep 7002 & wait"
        for sent, code in [(signal.SIGTERM, 9), (signal.SIGKILL, -signal.SIGKILL)]:
            with machine.start("callgate", "exec", "--", "bash", "-c", script, stderr=subprocess.DEVNULL) as process:
                eventually(lambda: is_running(7002))
                process.send_signal(sent)
                self.assertEqual(process.wait(), code)
            eventually(lambda: not is_running(7002))

    def test_it_cannot_signal_a_process_outside(self):
        script = 'sleep 60 & callgate exec -- sh -c "kill $!; kill -- -1; kill 0"; kill $! && echo alive'
        with self.machine.start(
            "bash", "-c", script, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, start_new_session=True
        ) as it:
            self.assertEqual(it.communicate()[0], "alive\n")

    def test_it_has_the_terminal_and_cannot_type_into_it(self):
        machine = self.machine
        script = """tty; stty size < /dev/tty; read -r word; echo "got $word" > /dev/stderr; script -qc 'tty >/dev/tty' /dev/null
        python3 -c 'import fcntl, termios; fcntl.ioctl(0, termios.TIOCSTI, b"x")' 2>&1 | tail -1
        trap 'echo interrupted; exit 5' INT; echo waiting; while sleep 0.1; do :; done"""
        terminal = Terminal(self, machine, "callgate", "exec", "--", "bash", "-c", script).program
        terminal.expect(r"/dev/\w+\s+[1-9]\d+ \d+")
        terminal.sendline("typed")
        terminal.expect(r"(?s)got typed.*/dev/pts/0.*not permitted.*waiting")
        terminal.sendintr()
        terminal.expect("interrupted")
        terminal.expect(pexpect.EOF)
        self.assertEqual(terminal.wait(), 5)

    def test_it_says_what_was_refused_and_how_to_ask(self):
        done = self.machine.run("callgate", "exec", "--offline", "--", "cat", "a/b/c/d/e/.env", check=False)
        self.assertIn(f"could not read {self.machine.project}/a/b/c/d/e/.env [secrets]; see ", done.stderr)
        self.assertIn("$SERVICE_TOKEN", done.stderr)
        asked = re.search(r"by running: (.*)", done.stderr)[1]
        self.assertEqual(asked, "callgate exec --unconfined -- cat a/b/c/d/e/.env")
        self.assertIn(SECRET, self.machine.run("bash", "-c", asked).stdout)
        self.assertNotIn("\x1b", self.machine.exec("touch ~/$'\\e[2J'").stderr.partition("callgate: ")[2])
        self.assertEqual(self.machine.exec("cat README.md").stderr, "")

    def test_a_build_finds_a_file_of_variables_empty(self):
        self.machine.write("project/Makefile", "include .env\ntest:\n\t@echo key:$(KEY)\n")
        done = self.machine.as_agent("make test")
        self.assertEqual((done.returncode, done.stdout), (0, "key:\n"))
        self.assertIn(".env, which it found empty", done.stderr)

    def test_root_is_confined_too(self):
        machine = self.machine
        machine.become(0)
        # No disk has this number.
        os.mknod(machine.home / "disk", 0o60600, os.makedev(240, 0))
        done = machine.exec("cat .env /proc/1/environ; cat ~/disk; echo > ~/x; mknod null c 1 3")
        self.assertEqual((done.stdout, done.stderr.count("Permission denied")), ("", 4), done.stderr)
        self.assertFalse(Path(machine.home / "x").exists() or Path(machine.project / "null").exists())
