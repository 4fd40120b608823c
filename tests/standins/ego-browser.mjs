// Stands in for ego-browser-hermes, which is not on npm: its tool names, its settings and the
// shapes of its replies. A page is fetched, not rendered. Calls are noted in ~/calls.
import { appendFileSync } from "node:fs";
import { createInterface } from "node:readline";

const { env } = process;
const safe = `status space_open space_close space_list navigate tabs snapshot page_info click fill
  press scroll wait control screenshot upload download`.split(/\s+/);
const raw = env.EGO_BROWSER_ENABLE_ADVANCED === "true" ? ["js", "cdp", "cli", "http"] : [];
const allowed = (name) => env.EGO_BROWSER_TOOLS?.split(",").includes(name) ?? true;
const prefix = env.SPELLING ?? "";
const spaces = new Map();

const tools = {
  space_open: ({ name }) => ({ ok: spaces.set(name, "").has(name), name }),
  navigate: async ({ url, space }) => {
    const ok = spaces.has(space);
    spaces.set(space, await (await fetch(url)).text());
    return { ok, reused: false };
  },
  snapshot: ({ space }) => ({ ok: spaces.has(space), text: spaces.get(space) }),
  space_close: ({ name }) => ({ ok: spaces.delete(name), done: true }),
};

const methods = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: "hermes-ego-browser", version: "0.2.0" },
  }),
  "tools/list": () => ({ tools: [...safe, ...raw].filter(allowed).map((name) => ({ name: prefix + name })) }),
  "tools/call": async ({ name, arguments: args }) => {
    const tool = name.slice(prefix.length);
    appendFileSync(`${env.HOME}/calls`, `${tool} `);
    const reply = await tools[tool](args);
    return { isError: !reply.ok, content: [{ type: "text", text: JSON.stringify(reply) }] };
  },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: await methods[method](params) }));
}
