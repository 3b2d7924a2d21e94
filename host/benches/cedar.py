"""Prints the microseconds that Cedar itself reports for one decision: cedar.py POLICIES WORD..."""

import statistics
import sys
from pathlib import Path

import cedarpy


def main() -> None:
    policies, words = Path(sys.argv[1]).read_text(), sys.argv[2:]
    context = {"program": words[0], "verb": words[1], "words": words, "tool": "Bash", "path": "", "host": ""}
    request = {"principal": 'Agent::"a"', "action": 'Action::"run"', "resource": 'Machine::"m"', "context": context}
    results = cedarpy.is_authorized_batch([request] * 5_000, policies, [])
    if not all(result.allowed and not result.diagnostics.errors for result in results):
        raise RuntimeError("Cedar does not allow the command")
    print(statistics.median(result.metrics["authz_duration_micros"] for result in results))


if __name__ == "__main__":
    main()
