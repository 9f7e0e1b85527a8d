from anthropic import AsyncAnthropic
from pydantic import BaseModel
from pydantic_ai import Agent
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from corteza_ref import Writer
from corteza_ref.transport import record_client


class Tide(BaseModel):
    port: str
    metres: float


writer = Writer()
provider = AnthropicProvider(anthropic_client=record_client(AsyncAnthropic(), writer))
agent = Agent(AnthropicModel("claude-haiku-4-5", provider=provider), output_type=Tide)


@agent.tool_plain
def high_water(port: str) -> str:
    return f"06:12 at {port}"


with writer.turn(model="claude-haiku-4-5"):
    print(agent.run_sync("When is high water at Oban?").output)
