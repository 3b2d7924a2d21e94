"""A message for a webhook is kept until it is delivered."""

import contextlib
import email.utils
import json
import re
import time
import unittest

from team import Mock, Postgres, Server, eventually, free_port

TAKEN = (200, {}, "ok")


class Slack(Mock):
    """Notes when each message came, for which request, and how it was answered."""

    def __init__(self, *arguments, **options):
        self.posts = []
        super().__init__(*arguments, **options)

    def reply(self, request, body):
        reply = super().reply(request, body)
        self.posts.append((time.time(), re.search(r"request (\w+)", json.loads(body)["text"])[1], reply and reply[0]))
        return reply

    def delivered(self):
        return [request for _, request, status in self.posts if status == 200]


class Webhooks(unittest.TestCase):
    def setUp(self):
        self.stack = self.enterContext(contextlib.ExitStack())

    def ask(self, server, count):
        token = server.token("ci", "runner")
        asks = [{"tool": "Bash", "preview": "", "key": str(key), "scope": "s"} for key in range(count)]
        return [server.ok(token, "POST", "/v1/approvals", ask)["id"] for ask in asks]

    def test_replicas_obey_retry_after_together_and_deliver_a_burst_once(self):
        slack = Slack(self.stack, TAKEN, (429, {"retry-after": "3"}, "rate_limited"), TAKEN, (503, {}, ""), TAKEN)
        database = Postgres(self.stack).database()
        replicas = [Server(self.stack, database, "--webhook", slack.url) for _ in range(2)]
        requests = self.ask(replicas[0], 6)
        eventually(lambda: len(slack.delivered()) == 6)
        time.sleep(0.6)
        self.assertEqual(slack.delivered(), requests)
        self.assertEqual([status for _, _, status in slack.posts], [200, 429, 200, 503, 200, 200, 200, 200])
        self.assertGreaterEqual(slack.posts[2][0] - slack.posts[1][0], 3)

    def test_a_message_outlasts_a_refused_connection_and_a_restart_and_holds_up_no_other_webhook(self):
        port, other = free_port(), Slack(self.stack, (400, {}, "invalid_payload"), TAKEN)
        server = Server(self.stack, None, "--webhook", f"http://127.0.0.1:{port}/s3cret", "--webhook", other.url)
        requests = self.ask(server, 2)
        log = server.home.root / "serve.log"
        eventually(lambda: "is kept" in log.read_text() and other.delivered())
        self.assertIn(f"The message for request {requests[0]} is dropped", log.read_text())
        self.assertNotIn("s3cret", log.read_text())
        time.sleep(0.2)
        server.kill()
        until = int(time.time()) + 5
        slack = Slack(
            self.stack, (429, {"retry-after": email.utils.formatdate(until, usegmt=True)}, ""), TAKEN, port=port
        )
        server.start()
        eventually(lambda: len(slack.delivered()) == 2)
        self.assertEqual((slack.delivered(), other.delivered()), (requests, requests[1:]))
        self.assertGreaterEqual(slack.posts[1][0], until - 0.01)
