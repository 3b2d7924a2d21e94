// Values to and from native/lib.rs, which takes and gives JSON.
import { createRequire } from "node:module";
import { type Call, partsOf } from "./call.js";
import * as errors from "./errors.js";
import { inPlatformPackage } from "./platform.js";

export interface NativeReducer {
  run(operation: string): string;
  feed(bytes: Uint8Array, now: number): void;
  snapshot(): Uint8Array;
}

export interface NativeGate {
  decide(door: string, call: string): string;
  decideAsync(door: string, call: string): Promise<string>;
  explain(call: string): string;
  runAsync(operation: string): Promise<string>;
  addModule(name: string, wasm: Uint8Array, signature?: string): Promise<string>;
  reducer(options: string, snapshot?: Uint8Array): NativeReducer;
}

type Failure = { message: string } & (
  | { kind: "policy"; details: { source: string; line: number; message: string } }
  | { kind: keyof typeof ERRORS; details: object }
);

const ERRORS = {
  engine: errors.EngineError,
  file: errors.FileError,
  input: errors.InputError,
  module: errors.ModuleError,
  request: errors.RequestError,
  server: errors.ServerError,
};

/** The add-on's own failures have this code. Any other error comes of a value that could not be passed to it. */
const FAILURE_CODE = "GenericFailure";

function byKind(error: unknown): errors.CallgateError {
  const message = errors.messageOf(error);
  if ((error as { code?: string }).code !== FAILURE_CODE || !message.startsWith("{")) {
    return new errors.InputError(message, { cause: error });
  }
  const failure: Failure = JSON.parse(message);
  if (failure.kind === "policy") return new errors.PolicyError(failure.details);
  return Object.assign(new ERRORS[failure.kind](failure.message), failure.details);
}

/** Does some work with the add-on, and throws its failure as an error of its kind. */
export function invoke<T>(work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw byKind(error);
  }
}

export async function invokeAsync<T>(work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    throw byKind(error);
  }
}

/** The add-on is loaded only now, so that `load()` works where there is none. */
export function openGate(options: object): NativeGate {
  let addon: { Gate: new (options: string) => NativeGate };
  try {
    addon = createRequire(import.meta.url)(inPlatformPackage("callgate.node", "Only `load()` works without it."));
  } catch (cause) {
    throw new errors.EngineError(errors.messageOf(cause), { cause });
  }
  return invoke(() => new addon.Gate(JSON.stringify(options)));
}

export function lower(call: Call): string {
  const { tool, args, server } = partsOf(call);
  const { workspace = [], cwd = "", agent = "", readOnly = false, session, id, transcript } = call;
  const roots = Array.isArray(workspace) ? workspace : [workspace];
  const fields = { tool, args, server, workspace: roots, cwd, agent, read_only: readOnly, session, id, transcript };
  return JSON.stringify(fields);
}

const camelCase = (name: string): string => name.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());

/** Reads a result as JavaScript has its records: with names in camel case, and no nulls. `convert` gets each field. */
export function lift<T>(json: string, convert: (name: string, value: unknown) => unknown = (_, value) => value): T {
  return JSON.parse(json, (_, record: unknown) => {
    if (record === null || typeof record !== "object" || Array.isArray(record)) return record;
    const fields = Object.entries(record);
    return Object.fromEntries(
      fields.map(([name, value]) => [camelCase(name), value === null ? undefined : convert(name, value)]),
    );
  });
}
