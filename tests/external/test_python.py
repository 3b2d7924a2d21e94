"""The Python package's `Policy` and `Reducer`."""

import os
import tempfile
import unittest
from unittest import mock

from callgate import Activity, Call, Policy, PolicyError, Reducer, Spend


def setUpModule():
    home = unittest.enterModuleContext(tempfile.TemporaryDirectory())
    folders = {name: home for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME")}
    unittest.enterModuleContext(mock.patch.dict(os.environ, folders))


class Package(unittest.TestCase):
    def test_failures_deny_and_the_next_call_is_served(self):
        policy = Policy.preset()
        for call in [
            Call("Bash", {"command": object()}),
            Call("Bash", "[1]"),
            Call("\ud800", {}),
            Call("x", "x" * 2**26),
        ]:
            self.assertEqual((policy.decide(call).verdict, bool(policy.decide(call))), ("deny", False))
        self.assertTrue(policy.decide(Call.shell("ls", workspace="/w")))
        self.assertEqual([found.summary for found in policy.explain(Call.shell("cat /a"))], ["run cat /a", "read /a"])
        with self.assertRaisesRegex(PolicyError, "policy:2: unknown key"):
            Policy.from_text("\ndefalt = 'ask'")
        with self.assertRaisesRegex(ValueError, "prices no model"):
            Reducer(prices="{}")

    def test_a_budget_takes_the_callers_facts(self):
        policy = Policy.from_text("default = 'allow'\nbudget.session_usd.deny = 5")
        verdicts = [policy.decide(Call("x", {}, activity=Activity(Spend(usd=usd)))).verdict for usd in (4.5, 5)]
        self.assertEqual(verdicts, ["allow", "deny"])
