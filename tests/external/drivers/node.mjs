import { readFileSync } from "node:fs";
import { load } from "callgate";
import { drive } from "./driver.mjs";

console.log(drive(await load(), readFileSync(process.argv[2], "utf8"), readFileSync(0, "utf8")));
