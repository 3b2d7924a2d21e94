"""A mock model for the real agents. It makes the tool calls that it is given, one a turn."""

import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def anthropic(call, number):
    usage = {"input_tokens": 10, "output_tokens": 5}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    if call:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": call[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    return [
        {"type": "message_start", "message": {**message, "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "tool_use" if call else "end_turn"}, "usage": usage},
        {"type": "message_stop"},
    ]


def responses(call, number):
    if call:
        namespace, _, name = call[0].rpartition(".")
        item = {"type": "function_call", "call_id": f"call_{number}", "name": name, "arguments": json.dumps(call[1])}
        if namespace:
            item["namespace"] = namespace
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}
    item["id"] = f"item_{number}"
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    return [
        {"type": "response.created", "response": {"id": f"resp_{number}"}},
        {"type": "response.output_item.added", "output_index": 0, "item": item},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": {"id": f"resp_{number}", "output": [item], "usage": usage}},
    ]


def gemini(call, _number):
    part = {"functionCall": {"name": call[0], "args": call[1]}} if call else {"text": "Done."}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    return [
        {
            "candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
            "usageMetadata": usage,
        }
    ]


def chat(call, number):
    delta = {"role": "assistant", "content": "Done."}
    if call:
        function = {"name": call[0], "arguments": json.dumps(call[1])}
        delta = {
            "role": "assistant",
            "tool_calls": [{"index": 0, "id": f"call_{number}", "type": "function", "function": function}],
        }
    chunk = {"id": f"chat_{number}", "object": "chat.completion.chunk", "created": 1, "model": "mock"}
    usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
    return [
        {**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {
            **chunk,
            "choices": [{"index": 0, "delta": {}, "finish_reason": "tool_calls" if call else "stop"}],
            "usage": usage,
        },
    ]


def declarations(request):
    """The tools of a request, as its API spells them. Codex's newer models get them as an item of the input."""
    items = [item for item in request.get("input", []) if item.get("type") == "additional_tools"]
    return [tool for holder in [request, *items] for tool in holder.get("tools") or []]


ROUTES = {
    "/v1/messages": anthropic,
    "/v1/responses": responses,
    "/v1beta/models/": gemini,
    "/v1/chat/completions": chat,
}


class Model(ThreadingHTTPServer):
    """`steps` holds (tool, arguments) pairs, and functions to call between them."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.steps = []
        # The turns of the conversation. An agent also asks for such things as a title, at any moment and with no tools.
        self.requests = []
        self.numbers = itertools.count(1)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def next_call(self):
        while self.steps and callable(self.steps[0]):
            self.steps.pop(0)()
        return self.steps.pop(0) if self.steps else None


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        write = next((write for route, write in ROUTES.items() if self.path.startswith(route)), None)
        if not write:
            return self.send_error(404)
        call = None
        if declarations(json.loads(body)):
            self.server.requests.append(body)
            call = self.server.next_call()
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in write(call, next(self.server.numbers)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        if write is chat:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass
