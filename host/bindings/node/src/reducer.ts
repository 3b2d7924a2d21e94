import { digest } from "./engine/about.js";
import type { Root } from "./engine/engine.js";
import type * as wit from "./engine/interfaces/callgate-policy-progress.js";
import { offsets } from "./zone.js";

const CHUNK_BYTES = 256 << 10;
const encoder = new TextEncoder();
const milliseconds = (time: Date): bigint => BigInt(time.getTime());

/** `prices` and `approval` are JSON. `snapshot` must have been made under the same options. */
export type ReducerOptions = Partial<wit.Options> & { snapshot?: Uint8Array };

/** Folds any stream that `callgate report` reads. Each `now` is the time of events that state none. */
export class Reducer {
  readonly #inner: wit.Reducer;

  /** @internal Use `Engine.reducer`. */
  constructor({ progress, accounting }: Root, options: ReducerOptions) {
    const { model, approval, snapshot, turns = false, calls = false, texts = false, bounded = false } = options;
    if (snapshot && new TextDecoder().decode(snapshot.subarray(0, digest.length)) !== digest) {
      throw new Error("the snapshot is damaged, or was made by another engine");
    }
    const prices = options.prices === undefined ? undefined : progress.compilePrices(options.prices);
    const utcOffset = options.utcOffset ?? -60 * new Date().getTimezoneOffset();
    const settled = { prices, model, utcOffset, turns, calls, texts, bounded, approval };
    this.#inner = progress.Reducer.open(settled, snapshot?.subarray(digest.length));
    if (options.utcOffset === undefined) {
      accounting.setTimeZone(this.#inner, offsets());
    }
  }

  /** Says which file or stream the next bytes belong to. */
  select(source: string): void {
    this.#inner.select(source, false);
  }

  /** Takes the next bytes, cut anywhere. */
  feed(data: Uint8Array | string, now = new Date()): void {
    const bytes = typeof data === "string" ? encoder.encode(data) : data;
    for (let at = 0; at < bytes.length; at += CHUNK_BYTES) {
      this.#inner.feed(bytes.subarray(at, at + CHUNK_BYTES), milliseconds(now));
    }
  }

  /** Takes a last line that lacks only its line feed, and says how the reading stands. */
  flush(now = new Date()): wit.Reading {
    return this.#inner.flush(milliseconds(now));
  }

  /** Joins JSON lines of callgate's ledger, or of the runner's denials, to the calls that were kept. */
  join(denials: string, now = new Date()): void {
    this.#inner.join(denials, milliseconds(now));
  }

  /** Clears every session's `dirty`. */
  markPersisted(): void {
    this.#inner.markPersisted();
  }

  /** Counts and times are `bigint`s. */
  summary(): wit.Summary {
    return this.#inner.summary();
  }

  snapshot(): Uint8Array {
    const bytes = this.#inner.snapshot();
    const tagged = new Uint8Array(digest.length + bytes.length);
    tagged.set(encoder.encode(digest));
    tagged.set(bytes, digest.length);
    return tagged;
  }
}
