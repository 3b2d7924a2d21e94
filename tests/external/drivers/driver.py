"""The Python side of the comparison that README.md describes."""

import dataclasses
import json
import sys
import timeit

from callgate import Call, Policy, Reducer

policy = Policy.from_file(sys.argv[1])
for line in sys.stdin:
    letter, rest = line[0], line[2:]
    if letter in "CT":
        fields = json.loads(rest)
        call = Call.shell(fields["command"], workspace=fields["workspace"])
        if letter == "C":
            print(json.dumps(dataclasses.asdict(policy.decide(call))))
        else:
            print(timeit.timeit(lambda call=call: policy.decide(call), number=5000) * 200)
    elif letter == "O":
        options = json.loads(rest)
        reducer = Reducer(**options)
    elif letter == "F":
        time, text = rest.split(" ", 1)
        data = text.encode()
        for piece in (data[: len(data) // 2], data[len(data) // 2 :]):
            reducer.feed(piece, now=int(time) / 1000)
    elif letter == "P":
        reducer.mark_persisted()
    elif letter == "R":
        reducer = Reducer(**options, snapshot=reducer.snapshot())
    else:
        print(json.dumps(dataclasses.asdict(reducer.summary())))
