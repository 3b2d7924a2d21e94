"""How a runner treats a server that misbehaves."""

import contextlib
import json
import socket
import unittest

from team import Home, Mock

PULSE = (200, {}, json.dumps({"role": "runner", "revision": "1", "pending": 0}))


def handout(policy):
    return 200, {}, json.dumps({"revision": "0", "policy": policy, "modules": {}})


class Client(unittest.TestCase):
    def setUp(self):
        self.stack = self.enterContext(contextlib.ExitStack())
        self.home, self.mock = Home(self.stack), Mock(self.stack, PULSE, handout("default = 'ask'"), PULSE)
        self.home.connect(self.mock.url, "first")

    def asks(self, *replies):
        """The reason that the hook gives, and its requests."""
        self.mock.seen, self.mock.replies = [], list(replies)
        return self.home.hook("ls"), [request for request in self.mock.seen if "approvals" in request[0]]

    def test_each_failure_has_its_kind_and_its_attempts(self):
        elsewhere = Mock(self.stack, (200, {}, "[]"))
        for reply, said, attempts in [
            ((503, {"retry-after": "0"}, '{"error":"busy\\u001b"}'), "is unavailable: busy\\u{1b}", 3),
            ((500, {}, ""), "is unavailable: HTTP 500", 3),
            ((429, {"retry-after": "1"}, ""), "shed the request", 3),
            ((429, {"retry-after": "3"}, ""), "shed the request", 1),
            ((403, {}, '{"error":"no"}'), "rejected the request: no", 1),
            ((307, {"location": elsewhere.url}, ""), "rejected the request: HTTP 307", 1),
            ((200, {}, "<html>"), "gave a bad response", 1),
            ((200, {}, '{"verdict":"allow"}'), "gave a bad response", 1),
        ]:
            with self.subTest(reply):
                reason, requests = self.asks(reply)
                self.assertIn(said, reason)
                self.assertEqual(len(requests), attempts)
        self.assertEqual(elsewhere.seen, [])

    def test_a_silent_server_is_named_within_the_hooks_deadline(self):
        with socket.create_server(("127.0.0.1", 0)) as silent:
            settings = self.home.root / "state/server.json"
            settings.write_text(settings.read_text().replace(str(self.mock.server_port), str(silent.getsockname()[1])))
            self.assertIn("the server is unavailable", self.home.hook("ls"))

    def test_the_token_file_is_read_again_and_no_proxy_sees_it(self):
        proxy = Mock(self.stack, (200, {}, "[]"))
        self.home.env["http_proxy"] = proxy.url
        self.home.write("token", "\ufeffsecond\r\n")
        _, ((_, headers, _),) = self.asks((403, {}, ""))
        self.assertEqual((headers["authorization"], proxy.seen), ("Bearer second", []))

    def test_a_policy_that_cannot_be_loaded_leaves_the_last_good_one(self):
        self.mock.replies = [PULSE, handout("default = 'from a later version'"), PULSE]
        self.assertIn("was not taken on", self.home.run("sync", code=1))
        self.assertIn("unknown verdict", json.loads(self.mock.seen[-1][2])["problem"])
        self.assertTrue(self.home.run("check", "ls").startswith("ask"))
