// Talks to `patchgate mcp` through the official TypeScript SDK, and prints what it was told.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main(command, cwd, calls) {
  const client = new Client({ name: "test", version: "1" });
  const errors = [];
  client.onerror = (error) => errors.push(error.message);
  const env = { PATH: process.env.PATH, XDG_STATE_HOME: `${cwd}/../state`, XDG_CACHE_HOME: `${cwd}/../cache` };
  await client.connect(new StdioClientTransport({ command, args: ["mcp"], cwd, env }));
  const { tools } = await client.listTools();
  const replies = [];
  for (const [name, input] of JSON.parse(calls)) {
    const progress = [];
    const options = { timeout: 600_000, onprogress: (told) => progress.push(told.progress) };
    const reply = await client.callTool({ name, arguments: input }, undefined, options).then(
      ({ isError, content }) => ({ isError: isError === true, text: content[0].text, progress }),
      (error) => ({ isError: true, text: error.message }),
    );
    replies.push(reply);
  }
  console.log(JSON.stringify({ server: client.getServerVersion(), tools, replies, errors }));
  await client.close();
}

main(...process.argv.slice(2));
