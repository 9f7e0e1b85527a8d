import json

import openai

from corteza_ref import Writer
from corteza_ref.transport import record_client

PORT = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}
TOOLS = [{"type": "function", "name": "high_water", "parameters": PORT}]

with Writer() as writer, record_client(openai.OpenAI(), writer) as client:
    history = [{"role": "user", "content": "When is high water at Oban?"}]
    with writer.turn(model="gpt-5-mini"):
        reply = client.responses.create(model="gpt-5-mini", input=history, tools=TOOLS)
        for call in (item for item in reply.output if item.type == "function_call"):
            result = f"06:12 at {json.loads(call.arguments)['port']}"
            history += [call, {"type": "function_call_output", "call_id": call.call_id, "output": result}]
        with client.responses.stream(model="gpt-5-mini", input=history, tools=TOOLS) as stream:
            print(stream.get_final_response().output_text)
