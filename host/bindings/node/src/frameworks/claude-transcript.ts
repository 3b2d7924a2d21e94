// Claude Code writes its transcript in batches, so the last answer may be missing when it says that it has stopped.
import { readFile } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";

const TRIES = 20;
const PAUSE_MS = 100;

interface Line {
  type?: string;
  message?: { stop_reason?: string };
}

/** Waits until a transcript ends in an answer with no tool call, or for two seconds. */
export async function lastAnswerWritten(transcript: string): Promise<void> {
  for (let left = TRIES; left > 0; left--) {
    if (await endsInAnswer(transcript)) return;
    await sleep(PAUSE_MS);
  }
}

async function endsInAnswer(transcript: string): Promise<boolean> {
  try {
    const lines = (await readFile(transcript, "utf8")).trimEnd().split("\n");
    for (const text of lines.reverse()) {
      const { type, message }: Line = JSON.parse(text);
      if (type === "user") return false;
      if (type === "assistant") return message?.stop_reason !== "tool_use";
    }
    return false;
  } catch {
    // The file is not there yet, or its last line is half written.
    return false;
  }
}
