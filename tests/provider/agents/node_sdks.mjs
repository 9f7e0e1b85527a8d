// Asks on each wire through the official Node SDKs, streamed and not, and prints what came.
import { createRequire } from "node:module";

const require = createRequire(new URL("../../../examples/node-agent/", import.meta.url));
const [claude, gpt] = [new (require("@anthropic-ai/sdk"))(), new (require("openai"))()];
const messages = [{ role: "user", content: "Tide?" }];
const schema = { type: "object", properties: { port: { type: "string" } }, required: ["port"] };

for (const names of [[], ["tide"]]) {
  let asked = { model: "m", max_tokens: 9, messages, tools: names.map((name) => ({ name, input_schema: schema })) };
  for (const { content: [block], usage } of [await claude.messages.create(asked), await claude.messages.stream(asked).finalMessage()]) {
    console.log(JSON.stringify([block.text ?? block.input.port, usage.input_tokens, usage.output_tokens]));
  }

  asked = { model: "m", messages, tools: names.map((name) => ({ type: "function", function: { name, parameters: schema } })) };
  const streamed = () => gpt.chat.completions.stream({ ...asked, stream_options: { include_usage: true } }).finalChatCompletion();
  for (const { choices: [{ message }], usage } of [await gpt.chat.completions.create(asked), await streamed()]) {
    const said = message.content ?? JSON.parse(message.tool_calls[0].function.arguments).port;
    console.log(JSON.stringify([said, usage.prompt_tokens, usage.completion_tokens]));
  }

  asked = { model: "m", input: messages, tools: names.map((name) => ({ type: "function", name, parameters: schema })) };
  for (const { output: [item], usage } of [await gpt.responses.create(asked), await gpt.responses.stream(asked).finalResponse()]) {
    console.log(JSON.stringify([item.content?.[0].text ?? JSON.parse(item.arguments).port, usage.input_tokens, usage.output_tokens]));
  }
}
