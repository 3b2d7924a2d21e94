import { readFileSync } from "node:fs";
import { Gate, load } from "callgate";
import { drive } from "./driver.mjs";

const [file, flag] = process.argv.slice(2);

/** A gate in the shape of what `load()` gives. */
function asEngine(gate) {
  return {
    policy: () => ({ decide: (call) => gate.check(call), record: (call) => gate.decide(call) }),
    reducer: (options) => gate.reducer(options),
  };
}

const engine = flag === "--no-gate" ? await load() : asEngine(new Gate({ policy: file }));
console.log(drive(engine, readFileSync(file, "utf8"), readFileSync(0, "utf8")));
