"""An MCP server from the official library, for both protocol eras: `notes_server.py LOG [PORT [stateless]]`."""

import sys

from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.types import ToolAnnotations

server = MCPServer("notes")


def did(what):
    with open(sys.argv[1], "a") as log:
        print(what, file=log)
    return what


@server.tool(annotations=ToolAnnotations(read_only_hint=True))
def look() -> str:
    return did("look")


@server.tool()
async def post(text: str, context: Context) -> str:
    await context.report_progress(0, 1)
    await context.report_progress(1, 1)
    return did(text)


@server.tool()
def wipe() -> str:
    return did("wipe")


if len(sys.argv) > 2:
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]), stateless_http="stateless" in sys.argv)
else:
    server.run()
