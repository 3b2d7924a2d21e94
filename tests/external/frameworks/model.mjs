// A mock model that speaks Anthropic's and OpenAI's APIs on loopback, and makes several calls in one turn.
import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

/** Every request costs this much: 100 tokens of input, of which 60 come from the cache, and 10 of output. */
export const TOKENS = 110;

function anthropic(calls, id, model) {
  const usage = { input_tokens: 40, cache_read_input_tokens: 60, output_tokens: 10 };
  const content = calls.map(([name, input], n) => ({ type: "tool_use", id: `toolu_${id}_${n}`, name, input }));
  const stop_reason = content.length > 0 ? "tool_use" : "end_turn";
  if (content.length === 0) content.push({ type: "text", text: "Done." });
  const whole = { id: `msg_${id}`, type: "message", role: "assistant", model, content, stop_reason, usage };
  const events = [{ type: "message_start", message: { ...whole, content: [], stop_reason: null } }];
  for (const [index, block] of content.entries()) {
    const [empty, delta] = block.text
      ? [{ text: "" }, { type: "text_delta", text: block.text }]
      : [{ input: {} }, { type: "input_json_delta", partial_json: JSON.stringify(block.input) }];
    events.push(
      { type: "content_block_start", index, content_block: { ...block, ...empty } },
      { type: "content_block_delta", index, delta },
      { type: "content_block_stop", index },
    );
  }
  events.push({ type: "message_delta", delta: { stop_reason }, usage }, { type: "message_stop" });
  return { whole, events };
}

function openaiItem([name, args]) {
  if (name === "shell_call") return { type: name, action: args };
  if (name === "local_shell_call") return { type: name, action: { type: "exec", ...args } };
  if (name === "apply_patch_call") return { type: name, operation: args };
  const [own, namespace] = name.split(".").reverse();
  return {
    type: "function_call",
    name: own,
    namespace,
    arguments: typeof args === "string" ? args : JSON.stringify(args),
  };
}

function openai(calls, id, model) {
  const usage = {
    input_tokens: 100,
    input_tokens_details: { cached_tokens: 60 },
    output_tokens: 10,
    total_tokens: TOKENS,
  };
  const items = calls.map((call, n) => ({ ...openaiItem(call), call_id: `call_${id}_${n}` }));
  const done = {
    type: "message",
    role: "assistant",
    content: [{ type: "output_text", text: "Done.", annotations: [] }],
  };
  const output = (items.length > 0 ? items : [done]).map((item, n) => ({
    ...item,
    id: `item_${id}_${n}`,
    status: "completed",
  }));
  const whole = { id: `resp_${id}`, created_at: 1, model, status: "completed", output, usage };
  const events = [
    { type: "response.created", response: { ...whole, output: [] } },
    { type: "response.completed", response: whole },
  ];
  return { whole, events };
}

/** Each of `turns` is a list of [tool, arguments]. When they have run out, the model says that it is done. */
export async function startModel(turns) {
  const requests = [];
  let count = 0;
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const write = { "/v1/messages": anthropic, "/v1/responses": openai }[request.url.split("?")[0]];
    if (!write) return response.writeHead(404).end();
    const { tools, stream, model } = JSON.parse(body);
    // Claude Code also asks for such things as a title, with no tools.
    const isTurn = tools?.length > 0;
    if (isTurn) requests.push(body);
    const { whole, events } = write((isTurn && turns.shift()) || [], ++count, model);
    response.writeHead(200, { "content-type": stream ? "text/event-stream" : "application/json" });
    const lines = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    response.end(stream ? lines.join("") : JSON.stringify(whole));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${server.address().port}`, requests, turns, close: () => server.close() };
}
