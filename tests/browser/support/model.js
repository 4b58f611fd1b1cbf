import { json, serve } from "./http.js";

/**
 * A stand-in for a Chat Completions server. It obeys the newest command in what the visitor wrote:
 * `say: TEXT` is answered with the text, and `call: TOOL JSON` with that call, and then with its result.
 */
export async function startModel() {
  const requests = [];
  let gate;
  const server = await serve(async ({ url, body }) => {
    if (url.pathname.endsWith("/transcriptions")) return json({ text: "Hello" });
    const request = JSON.parse(body);
    requests.push(request);
    await gate;
    const message = { role: "assistant", ...answer(request.messages.at(-1)) };
    return json({
      model: "stand-in",
      usage: { prompt_tokens: 1000, completion_tokens: 100 },
      choices: [{ message, finish_reason: message.tool_calls ? "tool_calls" : "stop" }],
    });
  });
  return {
    ...server,
    requests,
    settings: { PRUSIK_MODEL_API: "openai", PRUSIK_MODEL_URL: `${server.url}/v1`, PRUSIK_MODEL: "stand-in" },
    /** Holds every answer back until the function that it gives is called. */
    hold() {
      let release;
      gate = new Promise((resolve) => (release = resolve));
      return release;
    },
  };
}

function answer({ role, content }) {
  const words = typeof content === "string" ? content : content.map((part) => part.text ?? "").join("\n");
  const [, verb, rest] = words.match(/.*\b(say|call): (.*)/s) ?? [];
  if (role === "tool" || !verb) {
    const result = words.match(/"(?:note|error_key)":\s*"([^"]*)"/);
    return { content: result ? `Result: \`${result[1]}\`` : "Noted." };
  }
  if (verb === "say") return { content: rest };
  const [, name, parameters] = rest.match(/(\w+) (\{.*\})/s);
  return { tool_calls: [{ id: "call_1", type: "function", function: { name, arguments: parameters } }] };
}
