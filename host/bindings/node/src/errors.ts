// What can go wrong. A decision throws none of these: it is a deny that says why.

/** The base of callgate's errors. */
export class CallgateError extends Error {
  override readonly name: string = "CallgateError";
}

/** A policy has a fault. */
export class PolicyError extends CallgateError {
  override readonly name = "PolicyError";
  readonly source: string;
  /** From 1, or 0 when the whole source is meant. */
  readonly line: number;

  constructor({ source, line, message }: { source: string; line: number; message: string }) {
    super(`${source}${line ? `:${line}` : ""}: ${message}`);
    this.source = source;
    this.line = line;
  }
}

/** A value is malformed, or past a limit. */
export class InputError extends CallgateError {
  override readonly name = "InputError";
}

/** The engine could not be loaded, or met a limit of its sandbox. */
export class EngineError extends CallgateError {
  override readonly name = "EngineError";
}

/** A file could not be read or written. */
export class FileError extends CallgateError {
  override readonly name = "FileError";
  declare readonly path: string;
}

/** The team server did not do what was asked. */
export class ServerError extends CallgateError {
  override readonly name = "ServerError";
  declare readonly failure: "rejected" | "shed" | "unavailable" | "bad_response";
  /** Its HTTP status, if it answered. */
  declare readonly status: number | null;
}

/** A module was refused, or could not be loaded. */
export class ModuleError extends CallgateError {
  override readonly name = "ModuleError";
  /** Its name. */
  declare readonly module: string;
}

/** A request cannot be answered so. */
export class RequestError extends CallgateError {
  override readonly name = "RequestError";
  declare readonly refusal: "unknown" | "expired" | "answered" | "no_lease" | "spent" | "conflict" | "needs_approver";
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
