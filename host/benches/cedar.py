"""Prints the microseconds of one decision by Cedar: cedar.py [--whole-call] POLICIES WORD...

They are those that Cedar itself reports, or else those of a call from Python, with the policies parsed beforehand.
"""

import argparse
import statistics
import timeit
from pathlib import Path

import cedarpy

CALLS = 2_000


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--whole-call", action="store_true")
    parser.add_argument("policies", type=Path)
    parser.add_argument("words", nargs=argparse.REMAINDER)
    given = parser.parse_args()
    words = given.words
    policies = cedarpy.PolicySet.from_str(given.policies.read_text())
    entities = cedarpy.Entities.from_json_str("[]")
    context = {"program": words[0], "verb": words[1], "words": words, "tool": "Bash", "path": "", "host": ""}
    request = {"principal": 'Agent::"a"', "action": 'Action::"run"', "resource": 'Machine::"m"', "context": context}
    results = cedarpy.is_authorized_batch([request] * CALLS, policies, entities)
    if not all(result.allowed and not result.diagnostics.errors for result in results):
        raise RuntimeError("Cedar does not allow the command")
    if given.whole_call:
        print(timeit.timeit(lambda: cedarpy.is_authorized(request, policies, entities), number=CALLS) * 1e6 / CALLS)
    else:
        print(statistics.median(result.metrics["authz_duration_micros"] for result in results))


if __name__ == "__main__":
    main()
