"""The docs' recipes as printed, then more calls through what they set up. `tox -e frameworks` has the packages."""

import json
import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.pages import DOCS, code_blocks
from tests.transport.checking import checked_totals
from tests.transport.priced_provider import PricedProvider

pytestmark = pytest.mark.full

LOOPBACK_ONLY = """
import os, sys

def stop_before_leaving_loopback(event, arguments):
    host = arguments[0] if event == "socket.getaddrinfo" else arguments[1][0] if event == "socket.connect" else None
    if host not in (None, "127.0.0.1", b"127.0.0.1"):
        print("would have contacted", host, file=sys.stderr, flush=True)
        os._exit(1)

sys.addaudithook(stop_before_leaving_loopback)
"""
NO_CALLING_HOME = {
    "OPENAI_AGENTS_DISABLE_TRACING": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "OTEL_SDK_DISABLED": "true",
}

PYDANTIC_AI = """
@agent.tool_plain
def tide() -> str:
    return "Ebb."

async def streamed():
    async with agent.run_stream("Tide?") as run:
        await run.get_output()

import asyncio
with writer.turn():
    agent.run_sync("Tide?")
    asyncio.get_event_loop().run_until_complete(streamed())
"""
AGENTS = """
from agents import function_tool

@function_tool
def tide() -> str:
    return "Ebb."

async def streamed():
    async for _ in Runner.run_streamed(agent, "Tide?").stream_events():
        pass

import asyncio
agent.tools.append(tide)
with writer.turn():
    Runner.run_sync(agent, "Tide?")
    asyncio.get_event_loop().run_until_complete(streamed())
"""
LANGCHAIN = """
import asyncio
from langchain_anthropic import ChatAnthropic
from langchain_openai import OpenAIEmbeddings
from corteza_ref.transport import record_client

async def more(model):
    await model.ainvoke("Tide?")
    async for _ in model.astream("Tide?"):
        pass

with writer.turn():
    for each in (model, ChatAnthropic(model="claude-haiku-4-5")):
        list(each.stream("Tide?"))
        each.batch(["Ebb?", "Flood?"])
        asyncio.run(more(each))
    OpenAIEmbeddings(model="text-embedding-3-small", check_embedding_ctx_length=False).embed_query("tide")

try:
    record_client(model.root_client, writer)
except TypeError as error:
    assert "LangChain shares" in str(error)
else:
    raise AssertionError("a client that all models share was accepted")
"""
LITELLM = """
import asyncio
ASKED, STREAM = [{"role": "user", "content": "Tide?"}], {"stream": True, "stream_options": {"include_usage": True}}

async def more():
    for name in ("gpt-4o", "anthropic/claude-haiku-4-5"):
        litellm.completion(name, ASKED)
        list(litellm.completion(name, ASKED, **STREAM))
        await litellm.acompletion(name, ASKED)
        async for _ in await litellm.acompletion(name, ASKED, **STREAM):
            pass

with writer.turn():
    asyncio.run(more())
    litellm.responses(model="gpt-4o", input="Tide?")
    litellm.embedding("text-embedding-3-small", ["tide"])
"""


@pytest.mark.parametrize(
    ("package", "more", "calls"),
    [
        ("pydantic_ai", PYDANTIC_AI, 5),
        ("agents", AGENTS, 5),
        ("langchain_openai", LANGCHAIN, 12),
        ("litellm", LITELLM, 11),
    ],
    ids=["pydantic-ai", "openai-agents", "langchain", "litellm"],
)
def test_a_recipe_gives_exact_totals(package, more, calls, server, tmp_path):
    if find_spec(package) is None and os.environ.get("TOX_ENV_NAME") != "frameworks":
        pytest.skip("runs under `tox -e frameworks`")
    blocks = code_blocks(DOCS / "sdk-recording.md", "python")
    (recipe,) = (block for block in blocks if f"from {package} import" in block or f"import {package}\n" in block)
    provider = PricedProvider()
    server.script += [provider] * calls
    environment = NO_CALLING_HOME | {"HOME": str(tmp_path), "OPENAI_API_KEY": "none", "ANTHROPIC_API_KEY": "none"}
    environment |= {"OPENAI_BASE_URL": f"{server.url}/v1", "ANTHROPIC_BASE_URL": server.url}

    def run(*arguments):
        done = subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr.decode()
        return done.stdout

    run("-c", LOOPBACK_ONLY + recipe + more)

    assert provider.calls == calls
    assert checked_totals(tmp_path / "audit") == (2, provider.input_tokens, provider.output_tokens)
    total = json.loads(run("-m", "corteza_ref", "usage", "audit", "--format", "json"))["total"]
    assert (total["cost"], total["partial_usage_turns"]) == (pytest.approx(provider.cost), 0)
