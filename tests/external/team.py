"""Real servers, runners and PostgreSQL on loopback, for the tests and the benchmark of the team server."""

import contextlib
import http.client
import http.server
import json
import os
import re
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import pexpect

CALLGATE = Path(os.environ["CALLGATE"]).resolve()


def eventually(find, seconds=40):
    deadline = time.monotonic() + seconds
    while not (found := find()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return found


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def certify(folder):
    """A key, and its own certificate for 127.0.0.1."""
    key, certificate = folder / "key.pem", folder / "cert.pem"
    words = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", key, "-out", certificate]
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-addext", "basicConstraints=CA:FALSE", "-subj", "/CN=test"]
    subprocess.run([*words, *names], check=True, capture_output=True)
    return key, certificate


class Postgres:
    """A cluster of its own. PostgreSQL refuses to run as root."""

    def __init__(self, stack):
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.folder, self.port, self.count = Path(tempfile.mkdtemp()), free_port(), 0
        self.user = "postgres" if os.geteuid() == 0 else None
        stack.callback(shutil.rmtree, self.folder)
        if self.user:
            shutil.chown(self.folder, self.user)
        self.run("initdb", "--no-sync", "--auth=trust", "--username=test", "--encoding=UTF8", "-D", "data")
        self.control("start")
        stack.callback(self.control, "stop")

    def run(self, program, *words):
        options = {"user": self.user, "cwd": self.folder, "env": {}, "capture_output": True}
        return subprocess.run([self.programs / program, *words], check=True, **options).stdout.decode()

    def control(self, action):
        settings = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        self.run("pg_ctl", action, "--wait", "-m", "immediate", "-D", "data", "-l", "log", "-o", settings)

    def sql(self, url, statement):
        return self.run("psql", url, "--no-align", "--tuples-only", "--command", statement).strip()

    def database(self):
        self.count += 1
        self.run("createdb", "-h", "127.0.0.1", "-p", str(self.port), "-U", "test", f"d{self.count}")
        return f"postgres://test@127.0.0.1:{self.port}/d{self.count}"


class Bouncer:
    """PgBouncer in transaction mode before a cluster, with two backends for all its clients."""

    def __init__(self, stack, postgres):
        self.port, self.postgres = free_port(), postgres
        (postgres.folder / "users.txt").write_text('"test" ""\n')
        (postgres.folder / "pgbouncer.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            "auth_type = trust\nauth_file = users.txt\nlogfile = pgbouncer.log\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_round_robin = 1\n"
        )
        options = {"user": postgres.user, "cwd": postgres.folder, "env": {}, "stderr": subprocess.DEVNULL}
        process = subprocess.Popen(["/usr/sbin/pgbouncer", "pgbouncer.ini"], **options)
        stack.callback(process.wait)
        stack.callback(process.kill)
        log = postgres.folder / "pgbouncer.log"
        eventually(lambda: log.exists() and "process up" in log.read_text())

    def database(self):
        return self.postgres.database().replace(f":{self.postgres.port}/", f":{self.port}/")


class Home:
    """One machine's folders."""

    warm = None

    def __init__(self, stack, program=CALLGATE):
        self.program = program
        self.root = Path(tempfile.mkdtemp()).resolve()
        stack.callback(shutil.rmtree, self.root, ignore_errors=True)
        (self.root / "project/.git").mkdir(parents=True)
        self.env = {"HOME": str(self.root), "CALLGATE_HOME": str(self.root / "state"), "PATH": "/usr/bin:/bin"}
        self.env["CALLGATE_BELL"] = "off"
        if Home.warm is None:
            self.run("check", "true")
            Home.warm = {path.name: path.read_bytes() for path in (self.root / "state/cache").iterdir()}
        (self.root / "state/cache").mkdir(parents=True, exist_ok=True)
        for name, content in Home.warm.items():
            (self.root / "state/cache" / name).write_bytes(content)

    def write(self, name, text):
        (self.root / name).write_text(text)
        return self.root / name

    def run(self, *words, stdin="", code=0):
        options = {"env": self.env, "cwd": self.root / "project", "capture_output": True, "text": True, "timeout": 120}
        done = subprocess.run([self.program, *words], input=stdin, check=False, **options)
        assert done.returncode == code, f"{words}: {done.returncode} {done.stdout} {done.stderr}"
        return done.stderr if code else done.stdout

    def on_terminal(self, *words):
        return pexpect.spawn(
            str(self.program), list(map(str, words)), env=self.env, cwd=self.root / "project", timeout=120
        )

    def connect(self, url, token, *options, code=0):
        return self.run("connect", url, "--token-file", self.write("token", f"{token}\n"), *options, code=code)

    def payload(self, call, **more):
        tool, args = ("Bash", {"command": call}) if isinstance(call, str) else call
        payload = {"hook_event_name": "PreToolUse", "turn_id": "t", "session_id": self.root.name}
        return json.dumps(payload | {"cwd": str(self.root / "project"), "tool_name": tool, "tool_input": args} | more)

    def hook(self, call, *options, **more):
        """Codex cannot prompt, so its asks go to the queue. Gives the reason of a denial, or None."""
        reply = json.loads(self.run("hook", *options, stdin=self.payload(call, **more)))
        return reply.get("hookSpecificOutput", {}).get("permissionDecisionReason")

    def ask(self, call, **more):
        return re.search(r"approvals (?:approve|show) (\w+)", self.hook(call, **more))[1]


class Server:
    def __init__(self, stack, database=None, *options, home=None):
        self.home, self.port = home or Home(stack), free_port()
        self.url, self.options, self.context = f"http://127.0.0.1:{self.port}", options, None
        if database:
            self.home.env["CALLGATE_DATABASE"] = database
        self.start()
        stack.callback(self.kill)

    def start(self):
        log = self.home.write("serve.log", "")
        words = [self.home.program, "serve", "--listen", f"127.0.0.1:{self.port}", *self.options]
        with log.open("a") as out:
            self.process = subprocess.Popen(words, env=self.home.env, stdout=out, stderr=out)
        eventually(lambda: "listening" in log.read_text() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def token(self, name, role):
        return self.home.run("token", "add", name, "--role", role).strip()

    def send(self, token, method, path, body=None, **headers):
        """Gives the status, and the body as JSON where it is that."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, path, json.dumps(body) if isinstance(body, dict) else body, headers)
            response = connection.getresponse()
            is_json = response.getheader("content-type") == "application/json"
            return response.status, json.load(response) if is_json else response.read().decode()

    def events(self, token):
        """Each comes within five seconds, which is sooner than one that the server sends unprompted."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=5)) as connection:
            connection.request("GET", "/v1/events", headers={"Authorization": f"Bearer {token}"})
            for line in connection.getresponse():
                if line.startswith(b"data: "):
                    yield line.decode().split()[1]

    def ok(self, *request, **headers):
        status, body = self.send(*request, **headers)
        assert status < 300, f"{request[1:3]}: {status} {body}"
        return body


class Mock(http.server.ThreadingHTTPServer):
    """Notes each request, and gives `replies` in turn, the last for ever."""

    def __init__(self, stack, *replies, port=0):
        self.seen, self.replies = [], list(replies)

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("content-length", 0)))
                self.server.seen.append((self.path, self.headers, body.decode()))
                reply = self.server.reply(self, body)
                if reply is None:
                    return
                status, headers, text = reply
                self.send_response(status)
                for header in {**headers, "content-length": len(text)}.items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.write(text.encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()
        stack.callback(self.server_close)
        stack.callback(self.shutdown)

    def reply(self, request, body):
        """None closes the connection with no answer."""
        return self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]


class Relay(Mock):
    """Stands before a server. A request whose path ends in `stalled` is carried out, and never answered."""

    def __init__(self, stack, server):
        super().__init__(stack)
        self.behind, self.stalled, self.is_over = server, None, threading.Event()
        stack.callback(self.is_over.set)

    def reply(self, request, body):
        is_stalled = self.stalled and request.path.endswith(self.stalled)
        status, answer = self.behind.send(None, request.command, request.path, body, **request.headers)
        if is_stalled:
            self.is_over.wait()
            return None
        return status, {}, json.dumps(answer)
