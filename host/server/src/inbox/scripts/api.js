// Talks to the server. No request is held open: a browser has only six connections to a host, for all its tabs.

import { setClockBy } from "./clock.js";
import { forgetToken, storedToken } from "./token.js";

const READING_MS = 20_000;
/** A replay, or compiling a module, can take a while. */
const WRITING_MS = 300_000;

/** The server has answered, with an error. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {{ error?: string, line?: number }} body
   */
  constructor(status, body) {
    super(body.error ?? `The server answered with status ${status}.`);
    this.status = status;
    /** The line of a draft that is at fault. */
    this.line = body.line;
  }
}

/**
 * @param {unknown} error
 * @param {number[]} statuses
 * @returns {error is Refusal}
 */
export function isRefusal(error, ...statuses) {
  return error instanceof Refusal && statuses.includes(error.status);
}

/**
 * @param {"GET" | "POST" | "PUT" | "DELETE"} method
 * @param {string} path Under /v1.
 * @param {{ body?: BodyInit, headers?: Record<string, string>, token?: string }} options
 */
export async function send(method, path, { body, headers, token = storedToken() ?? "" } = {}) {
  const request = new Request(`v1/${path}`, {
    method,
    body,
    headers: { ...headers, authorization: `Bearer ${token}` },
    signal: AbortSignal.timeout(method === "GET" ? READING_MS : WRITING_MS),
  });
  const response = await fetch(request).catch((cause) => {
    throw new Error("The server does not answer.", { cause });
  });
  setClockBy(response);
  if (response.ok || response.status === 304) return response;
  if (response.status === 401 && token === storedToken()) forgetToken("Your token has expired or was revoked.");
  throw new Refusal(response.status, await response.json().catch(() => ({})));
}

/** @param {string} path */
export async function get(path) {
  const response = await send("GET", path);
  return response.json();
}

/**
 * Null if there is no such thing.
 * @param {string} path
 */
export async function find(path) {
  try {
    return await get(path);
  } catch (error) {
    if (isRefusal(error, 404)) return null;
    throw error;
  }
}

/**
 * @param {"POST" | "PUT"} method
 * @param {string} path
 * @param {object} value
 */
export async function sendJson(method, path, value) {
  const headers = { "content-type": "application/json" };
  const response = await send(method, path, { body: JSON.stringify(value), headers });
  return response.json();
}
