"""A FastAPI service that records one turn for each HTTP request, streamed or not."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

import openai
from fastapi import Body, Depends, FastAPI
from fastapi.responses import StreamingResponse

from corteza_ref import Turn, Writer
from corteza_ref.transport import record_client

MODEL = "gpt-4o-mini"

Question = Annotated[str, Body(embed=True)]


def create_app() -> FastAPI:
    app = FastAPI()
    writer = Writer()
    client = record_client(openai.AsyncOpenAI(), writer)
    titles: dict[str, asyncio.Task[str]] = {}

    async def open_turn(session: str) -> AsyncIterator[Turn]:
        """FastAPI leaves this block once the response has been sent, so the turn covers a streamed one too."""
        async with writer.turn(provider="openai", model=MODEL, session_id=session) as turn:
            yield turn

    async def ask(text: str) -> str:
        reply = await client.chat.completions.create(model=MODEL, messages=[{"role": "user", "content": text}])
        return reply.choices[0].message.content or ""

    @app.post("/{session}/answer")
    async def answer(session: str, question: Question, turn: Annotated[Turn, Depends(open_turn)]) -> dict[str, str]:
        text = await ask(question)
        if session not in titles:
            # This task outlives the turn. Its usage goes into a follow-up turn, which names this one as its parent.
            titles[session] = asyncio.create_task(ask(f"Give a short title to this question: {question}"))
        return {"text": text, "turn_id": turn.id}

    @app.get("/{session}/title")
    async def title(session: str) -> str | None:
        return await titles[session] if session in titles else None

    @app.post("/{session}/stream", dependencies=[Depends(open_turn)])
    async def stream(question: Question) -> StreamingResponse:
        chunks = await client.chat.completions.create(
            model=MODEL,
            messages=[{"role": "user", "content": question}],
            stream=True,
            stream_options={"include_usage": True},
        )

        async def relay() -> AsyncIterator[str]:
            async with chunks:
                async for chunk in chunks:
                    for choice in chunk.choices:
                        yield choice.delta.content or ""

        return StreamingResponse(relay(), media_type="text/plain")

    return app
