// The JavaScript side of the comparison that README.md describes. It runs in Node and in a browser.

const snake = (word) => word.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);

function plain(key, value) {
  if (key === "status") return value.replace("-", "_");
  if (typeof value === "bigint") return Number(value);
  if (value?.constructor !== Object) return value ?? null;
  return Object.fromEntries(Object.entries(value).map(([name, member]) => [snake(name), member]));
}

export function drive(engine, text, input) {
  const policy = engine.policy({ text, home: "/home/dev" });
  const output = [];
  let options, reducer;
  for (const line of input.split("\n").filter(Boolean)) {
    const [letter, rest] = [line[0], line.slice(2)];
    if (letter === "C") {
      output.push(JSON.stringify(policy.decide(JSON.parse(rest))));
    } else if (letter === "T" || letter === "L") {
      const [call, start] = [JSON.parse(rest), performance.now()];
      for (let round = 0; round < 2000; round++) {
        if (letter === "T") policy.decide(call);
        else policy.record(call);
      }
      output.push((performance.now() - start) / 2);
    } else if (letter === "O") {
      const { utc_offset: utcOffset, ...others } = JSON.parse(rest);
      options = { utcOffset, ...others };
      reducer = engine.reducer(options);
    } else if (letter === "F") {
      reducer.feed(`${rest.slice(rest.indexOf(" ") + 1)}\n`, new Date(Number.parseInt(rest)));
    } else if (letter === "P") {
      reducer.markPersisted();
    } else if (letter === "R") {
      reducer = engine.reducer({ ...options, snapshot: reducer.snapshot() });
    } else {
      output.push(JSON.stringify(reducer.summary(), plain));
    }
  }
  return output.join("\n");
}
