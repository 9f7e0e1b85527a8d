"""It cannot see its requests, and says so. The framework's input count takes Anthropic's cached tokens in."""

from pydantic_ai import Agent

from corteza_ref import Writer

agent = Agent("anthropic:claude-haiku-4-5")


@agent.tool_plain
def high_water(port: str) -> str:
    return f"06:12 at {port}"


with Writer() as writer, writer.turn(model="anthropic:claude-haiku-4-5", request_callback=False) as turn:
    result = agent.run_sync("When is high water at Oban?")
    turn.report({"input_tokens": result.usage.input_tokens, "output_tokens": result.usage.output_tokens})
    print(result.output)
