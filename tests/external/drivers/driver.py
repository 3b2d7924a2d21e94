"""The Python side of the comparison that README.md describes."""

import dataclasses
import functools
import json
import sys
import timeit

from callgate import Call, Gate, Policy, Reducer

if "--no-gate" in sys.argv:
    check = decide = Policy.from_file(sys.argv[1]).decide
    start = Reducer
else:
    gate = Gate(policy=sys.argv[1])
    check, decide, start = gate.check, gate.decide, gate.reducer
for line in sys.stdin:
    letter, rest = line[0], line[2:]
    if letter in "CTL":
        fields = json.loads(rest)
        call = Call.shell(fields["command"], workspace=fields["workspace"])
        if letter == "C":
            print(json.dumps(dataclasses.asdict(check(call))))
        else:
            print(timeit.timeit(functools.partial(check if letter == "T" else decide, call), number=2000) * 500)
    elif letter == "O":
        options = json.loads(rest)
        reducer = start(**options)
    elif letter == "F":
        time, text = rest.split(" ", 1)
        data = text.encode()
        for piece in (data[: len(data) // 2], data[len(data) // 2 :]):
            reducer.feed(piece, now=int(time) / 1000)
    elif letter == "P":
        reducer.mark_persisted()
    elif letter == "R":
        reducer = start(**options, snapshot=reducer.snapshot())
    else:
        print(json.dumps(dataclasses.asdict(reducer.summary())))
