import { cores } from "./engine/about.js";
import { instantiate, type Root } from "./engine/engine.js";
import type { Location } from "./engine/interfaces/callgate-policy-paths.js";
import { Policy, type PolicyOptions } from "./policy.js";
import { Reducer, type ReducerOptions } from "./reducer.js";

/** What differs between Node and a browser. */
export interface Platform {
  compile(core: URL): Promise<WebAssembly.Module>;
  resolve(path: string): Location;
  absolute(path: string): string;
  home: string;
  temp: string[];
  /** callgate's own folders, beyond the usual ones. */
  gate: string[];
}

/** callgate's engine, compiled. Each policy and reducer gets an instance of its own. */
export interface Engine {
  /** @throws {PolicyError} When the policy has a fault. */
  policy(options?: PolicyOptions): Policy;
  reducer(options?: ReducerOptions): Reducer;
}

export async function loadOn(platform: Platform): Promise<Engine> {
  const modules = new Map(
    await Promise.all(cores.map(async ([name, url]) => [name, await platform.compile(url)] as const)),
  );
  const paths = { resolve: platform.resolve };
  // jco's types name an import with its version, and its code without.
  const imports = {
    "callgate:policy/paths": paths,
    "callgate:policy/paths@0.1.0": paths,
    "callgate:policy/types@0.1.0": {},
  };
  const start = (): Root => instantiate((name) => modules.get(name) as WebAssembly.Module, imports);
  return {
    policy: (options = {}) => new Policy(start, platform, options),
    reducer: (options = {}) => new Reducer(start(), options),
  };
}
