// A tool-using agent on the official OpenAI SDK. It records in `fetch`, where the SDK's own retries can be seen.
import OpenAI from "openai";
import { Writer } from "../node-writer/src/writer.js";

const model = "gpt-4o-mini";
const highWater = {
  name: "high_water",
  description: "Today's high water times at a port.",
  parameters: { type: "object", properties: { port: { type: "string" } }, required: ["port"] },
  parse: JSON.parse,
  function: ({ port }) => `06:12 at ${port}`,
};

/** For one call at a time, with replies that are not streamed. */
function recordingFetch(turn) {
  let request;
  return async (url, options) => {
    if (new Headers(options.headers).get("x-stainless-retry-count") === "0") {
      request = turn.request({ provider: "openai", wire: "chat_completions", model, body: options.body });
    }
    const attempt = request.attempt();
    try {
      const response = await fetch(url, options);
      const text = await response.text();
      const { usage, model, id } = response.ok ? JSON.parse(text) : {};
      const status = response.ok ? "complete" : "error";
      attempt.end({ status, usage, model, responseId: id, httpStatus: response.status });
      return new Response(text, response);
    } catch (error) {
      attempt.end({ status: "error", error });
      throw error;
    }
  };
}

const writer = new Writer(process.env.CORTEZA_AUDIT_DIR ?? "audit");
const turn = writer.beginTurn({ provider: "openai", model, role: "direct" });
try {
  const client = new OpenAI({ fetch: recordingFetch(turn) });
  const messages = [{ role: "user", content: process.argv[2] ?? "When is high water at Oban?" }];
  const run = client.chat.completions.runTools({ model, messages, tools: [{ type: "function", function: highWater }] });
  console.log(await run.finalContent());
  turn.end({ status: "done" });
} catch (error) {
  turn.end({ status: "error", error });
  throw error;
} finally {
  writer.close();
}
