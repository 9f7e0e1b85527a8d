// Gives the unmodified Node agent the defect that DEFECT names. It is loaded with `--import`.
import { Turn } from "../../../examples/node-writer/src/turn.js";

const send = fetch;
const { request, end } = Turn.prototype;
let requests = 0;
let latest;

({
  misreport() {
    globalThis.fetch = async (...call) => {
      const reply = await (await send(...call)).json();
      reply.usage.prompt_tokens_details.cached_tokens = 0;
      return Response.json(reply);
    };
  },
  hide_retry() {
    globalThis.fetch = async (...call) => {
      const response = await send(...call);
      return response.status === 429 ? send(...call) : response;
    };
  },
  unrecorded() {
    Turn.prototype.request = function (options) {
      return ++requests === 2 ? { attempt: () => ({ end() {} }) } : request.call(this, options);
    };
  },
  ask_twice() {
    globalThis.fetch = (...call) => send(...(latest = call));
    Turn.prototype.end = function (options) {
      const result = end.call(this, options);
      if (!result.usage) send(...latest).then((response) => response.text());
      return result;
    };
  },
})[process.env.DEFECT]();
