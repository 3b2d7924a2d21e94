"""A mock model for the frameworks. It makes several tool calls in one turn, and reports cached tokens."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# Of every request: 300 fresh, 600 read from the cache, 100 written to it, and 50 of output.
TOKENS = 1050


def response(calls, number):
    """A call is a (tool, arguments) pair, or an item of the Responses API."""
    output = []
    for index, call in enumerate(calls):
        if isinstance(call, tuple):
            arguments = call[1] if isinstance(call[1], str) else json.dumps(call[1])
            call = {"type": "function_call", "name": call[0], "arguments": arguments}
        output.append(
            {"id": f"item_{number}_{index}", "call_id": f"call_{number}_{index}", "status": "completed", **call}
        )
    text = {"type": "output_text", "text": "Done.", "annotations": []}
    done = {"id": f"item_{number}", "type": "message", "role": "assistant", "status": "completed", "content": [text]}
    return {
        "id": f"resp_{number}",
        "object": "response",
        "created_at": 1,
        "model": "gpt-5.5",
        "status": "completed",
        "output": output or [done],
        "usage": {
            "input_tokens": 1000,
            "input_tokens_details": {"cached_tokens": 600, "cache_write_tokens": 100},
            "output_tokens": 50,
            "output_tokens_details": {"reasoning_tokens": 20},
            "total_tokens": TOKENS,
        },
    }


def responses_events(calls, number):
    whole = response(calls, number)
    yield {"type": "response.created", "response": {**whole, "status": "in_progress", "output": [], "usage": None}}
    for index, item in enumerate(whole["output"]):
        yield {"type": "response.output_item.added", "output_index": index, "item": item}
        if item["type"] == "message":
            place = {"output_index": index, "content_index": 0, "item_id": item["id"]}
            yield {"type": "response.output_text.delta", "delta": "Done.", **place}
        yield {"type": "response.output_item.done", "output_index": index, "item": item}
    yield {"type": "response.completed", "response": whole}


def anthropic_events(calls, number):
    usage = {
        "input_tokens": 300,
        "cache_read_input_tokens": 600,
        "cache_creation_input_tokens": 100,
        "output_tokens": 50,
    }
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "claude-sonnet-4-5"}
    blocks = [
        (
            {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": tool, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(args)},
        )
        for index, (tool, args) in enumerate(calls)
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."})]
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    yield {"type": "message_delta", "delta": {"stop_reason": "tool_use" if calls else "end_turn"}, "usage": usage}
    yield {"type": "message_stop"}


class BatchModel(ThreadingHTTPServer):
    """`turns` holds the calls of each turn. With none left, the model answers in words."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.turns = []
        self.requests = []
        self.numbers = itertools.count(1)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"])).decode()
        request, number, calls = json.loads(body), next(self.server.numbers), []
        if request.get("tools"):
            self.server.requests.append(body)
            calls = self.server.turns.pop(0) if self.server.turns else []
        self.send_response(200)
        self.send_header("content-type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        if not request.get("stream"):
            self.wfile.write(json.dumps(response(calls, number)).encode())
            return
        events = anthropic_events if self.path.startswith("/v1/messages") else responses_events
        for sequence, event in enumerate(events(calls, number)):
            data = json.dumps({**event, "sequence_number": sequence})
            self.wfile.write(f"event: {event['type']}\ndata: {data}\n\n".encode())

    def log_message(self, *_):
        pass
