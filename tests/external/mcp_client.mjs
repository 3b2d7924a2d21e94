// One call by the official TypeScript client, which has tasks, and lets progress put off a timeout.
// mcp_client.mjs patient|task URL|COMMAND…
import { createRequire } from "node:module";

const require = createRequire(`${process.env.AGENTS}/`);
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");
const { CallToolResultSchema, CreateTaskResultSchema } = require("@modelcontextprotocol/sdk/types.js");

const [way, server, ...args] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" });
const transport = server.startsWith("http:")
  ? new StreamableHTTPClientTransport(new URL(server))
  : new StdioClientTransport({ command: server, args });
await client.connect(transport);

if (way === "patient") {
  const onprogress = ({ progress }) => console.log(JSON.stringify(progress));
  const options = { timeout: 4000, resetTimeoutOnProgress: true, onprogress };
  console.log(JSON.stringify(await client.callTool({ name: "post", arguments: { text: server } }, undefined, options)));
} else {
  const call = { method: "tools/call", params: { name: "wipe", task: { ttl: 60000 } } };
  const { taskId } = (await client.request(call, CreateTaskResultSchema)).task;
  const { status } = await client.experimental.tasks.getTask(taskId);
  const result = await client.experimental.tasks.getTaskResult(taskId, CallToolResultSchema);
  const cancelled = await client.experimental.tasks.cancelTask(taskId).catch((error) => error.code);
  console.log(JSON.stringify({ status, result, cancelled }));
}
await client.close();
