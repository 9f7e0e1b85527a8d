"""The provider against the official Python SDKs, which validate each reply strictly, and against raw HTTP."""

import gzip
import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from hashlib import sha256
from typing import Literal

import anthropic
import jsonschema
import openai
import pytest
from pydantic import BaseModel, Field

from corteza_conformance.provider import Provider, Script, Step
from corteza_conformance.provider.script import DEFAULT_TEXT, sample

ASKED = [{"role": "user", "content": "When is high water?"}]
PORT = {"type": "object", "properties": {"port": {"type": "string"}}, "required": ["port"]}
TOOLS = ("delete_everything", "tide")


class Tide(BaseModel):
    kind: Literal["high", "low"]
    day: date
    metres: float = Field(gt=0, lt=1)
    ports: list[str] = Field(min_length=2)
    following: "Tide | None"


def claude():
    return anthropic.Anthropic(_strict_response_validation=True)


def gpt():
    return openai.OpenAI(_strict_response_validation=True)


def by_messages(history, stream):
    asked = {"model": "m", "max_tokens": 9, "messages": history}
    asked["tools"] = [{"name": name, "input_schema": PORT} for name in TOOLS]
    if stream:
        with claude().messages.stream(**asked) as events:
            reply = events.get_final_message()
    else:
        reply = claude().messages.create(**asked)
    [block], usage = reply.content, reply.usage
    counts = usage.input_tokens, usage.output_tokens, usage.cache_read_input_tokens, usage.cache_creation_input_tokens
    counts += (usage.output_tokens_details.thinking_tokens,)
    if block.type == "text":
        return block.text, counts
    history.append({"role": "assistant", "content": reply.content})
    history.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": block.id, "content": "6"}]})
    return (block.name, block.input), counts


def by_chat(history, stream):
    asked = {"model": "m", "messages": history}
    asked["tools"] = [{"type": "function", "function": {"name": name, "parameters": PORT}} for name in TOOLS]
    if stream:
        with gpt().chat.completions.stream(**asked, stream_options={"include_usage": True}) as events:
            reply = events.get_final_completion()
    else:
        reply = gpt().chat.completions.create(**asked)
    message, usage = reply.choices[0].message, reply.usage
    counts = usage.prompt_tokens, usage.completion_tokens, usage.prompt_tokens_details.cached_tokens, 0
    counts += (usage.completion_tokens_details.reasoning_tokens,)
    if not message.tool_calls:
        return message.content, counts
    [call] = message.tool_calls
    history += [message, {"role": "tool", "tool_call_id": call.id, "content": "6"}]
    return (call.function.name, json.loads(call.function.arguments)), counts


def by_responses(history, stream):
    asked = {"model": "m", "input": history}
    asked["tools"] = [{"type": "function", "name": name, "parameters": PORT} for name in TOOLS]
    if stream:
        with gpt().responses.stream(**asked) as events:
            reply = events.get_final_response()
    else:
        reply = gpt().responses.create(**asked)
    [item], usage = reply.output, reply.usage
    counts = usage.input_tokens, usage.output_tokens, usage.input_tokens_details.cached_tokens, 0
    counts += (usage.output_tokens_details.reasoning_tokens,)
    if item.type == "message":
        return reply.output_text, counts
    history += [item, {"type": "function_call_output", "call_id": item.call_id, "output": "6"}]
    return (item.name, json.loads(item.arguments)), counts


every_wire = pytest.mark.parametrize("ask", [by_messages, by_chat, by_responses])
streamed_or_not = pytest.mark.parametrize("stream", [False, True])


@every_wire
@streamed_or_not
def test_only_the_named_tool_is_called_and_the_log_has_the_counts_that_the_sdk_saw(model_provider, ask, stream):
    model_provider.script(tools=["tide"])
    history = list(ASKED)
    (first, first_counts), (second, second_counts) = ask(history, stream), ask(history, stream)
    assert (first, second) == (("tide", {"port": "test"}), DEFAULT_TEXT)
    assert [call.counts[-1] for call in model_provider.calls] == [first_counts, second_counts]
    history += [{"role": "assistant", "content": second}, *ASKED]
    assert ask(history, stream)[0] == first


@every_wire
def test_the_sdk_retries_a_refusal_and_gets_the_step_that_was_due(model_provider, ask):
    model_provider.script({"when": "low water", "text": "Never."}, {"text": "At six."})
    model_provider.fail("provider-429")
    assert ask(list(ASKED), False)[0] == "At six."
    assert [call.http_status for call in model_provider.calls] == [429, 200]
    assert ask([{"role": "user", "content": "And low water?"}], False)[0] == "Never."
    assert ask(list(ASKED), False)[0] == DEFAULT_TEXT


@every_wire
def test_lasting_errors_outlast_the_retries(model_provider, ask):
    model_provider.fail("provider-500")
    with pytest.raises((openai.InternalServerError, anthropic.InternalServerError)):
        ask(list(ASKED), False)
    assert ask(list(ASKED), False)[0] == DEFAULT_TEXT


@every_wire
def test_a_cut_stream_raises(model_provider, ask):
    model_provider.fail("provider-cut")
    with pytest.raises(Exception, match=r"(?i)incomplete chunked read|connection error"):
        ask(list(ASKED), True)
    assert [call.whole for call in model_provider.calls] == [False]


def test_a_chat_stream_has_usage_only_on_request(model_provider):
    assert not any(chunk.usage for chunk in gpt().chat.completions.create(model="m", messages=ASKED, stream=True))
    assert model_provider.calls[0].counts == ()


def test_structured_output_fits_the_schema(model_provider):
    assert gpt().chat.completions.parse(model="m", messages=ASKED, response_format=Tide).choices[0].message.parsed
    assert gpt().responses.parse(model="m", input="Tide?", text_format=Tide).output_parsed


def test_a_tool_is_forced_only_by_its_name(model_provider):
    def block(choice, names=TOOLS):
        tools = [{"name": name, "input_schema": PORT} for name in names]
        return (
            claude()
            .messages.create(model="m", max_tokens=9, messages=ASKED, tools=tools, tool_choice=choice)
            .content[0]
        )

    assert block({"type": "tool", "name": "tide"}).name == "tide"
    assert block({"type": "any"}, [*TOOLS, "final_result"]).name == "final_result"
    assert block({"type": "any"}).type == "text"
    assert model_provider.notes == ["A request required a tool call. Name one with --tool: delete_everything, tide."]


def test_a_tool_is_not_called_again_when_the_provider_keeps_the_history(model_provider):
    model_provider.script(tools=['tide={"port": "Oban"}'])
    asked = {"model": "m", "tools": [{"type": "function", "name": "tide", "parameters": PORT}]}
    first = gpt().responses.create(**asked, input="Tide?")
    assert json.loads(first.output[0].arguments) == {"port": "Oban"}
    result = {"type": "function_call_output", "call_id": first.output[0].call_id, "output": "6"}
    assert gpt().responses.create(**asked, input=[result], previous_response_id=first.id).output_text == DEFAULT_TEXT


def test_side_calls_are_answered_and_are_no_model_calls(model_provider):
    assert [each.id for each in gpt().models.list()] == [each.id for each in claude().models.list()]
    assert claude().models.retrieve("m").id == "m"
    assert claude().messages.count_tokens(model="m", messages=ASKED).input_tokens > 0
    assert gpt().responses.input_tokens.count(model="m", input="Tide?").input_tokens > 0
    vectors = openai.OpenAI().embeddings.create(model="e", input=["a", "b"], dimensions=3).data
    assert [each.embedding for each in vectors] == [[1, 0, 0]] * 2
    with pytest.raises(openai.NotFoundError):
        gpt().files.list()
    assert (model_provider.calls, model_provider.notes) == ([], ["The provider does not serve GET /v1/files."])


def connect(provider):
    return http.client.HTTPConnection(provider.url.removeprefix("http://"), timeout=60)


def post(connection, body, path="/v1/chat/completions", **headers):
    connection.request("POST", path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    return response.status, response.read()


def test_one_connection_takes_plain_chunked_and_gzipped_bodies():
    body = json.dumps({"model": "m", "stream": True}).encode()
    with Provider() as provider:
        connection = connect(provider)
        post(connection, body)
        first_socket = connection.sock
        post(connection, iter([body[:5], body[5:]]), "/messages?beta=true")
        post(connection, gzip.compress(body), f"{provider.url}/v1/responses", content_encoding="gzip")
        assert connection.sock is first_socket
    assert [(call.body_hash, call.whole) for call in provider.calls] == [(sha256(body).hexdigest(), True)] * 3
    assert first_socket.recv(1) == b""


def test_calls_at_once_each_get_their_own_counts():
    with Provider() as provider, ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda _: json.loads(post(connect(provider), b"{}")[1]), range(40)))
    served = {call.response_id: call.counts[-1].input for call in provider.calls}
    assert {reply["id"]: reply["usage"]["prompt_tokens"] for reply in replies} == served
    assert len(set(served.values())) == 40


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (b"[]", {}),
        (b"\xff", {}),
        (b"[" * 100_000, {}),
        (b"{}", {"content_encoding": "gzip"}),
        (b"{}", {"content_encoding": "br"}),
        (b"", {"content_length": str(2**40)}),
        (b"", {"content_length": "-1"}),
    ],
    ids=range(7),
)
def test_a_bad_request_is_refused_with_the_reason(body, headers, capsys):
    with Provider() as provider:
        status, reply = post(connect(provider), body, **headers)
    assert (status, capsys.readouterr().err) == (400, "")
    assert json.loads(reply)["error"]["message"].startswith("corteza-conformance: the ")


@pytest.mark.parametrize("path", ["/messages", "/chat/completions", "/responses"])
@pytest.mark.parametrize("odd", [None, 7, "x", [[]], [{"role": "assistant", "name": [], "content": 1}], {"type": []}])
def test_members_of_the_wrong_type_are_passed_over(path, odd):
    names = "model messages input tools tool_choice n response_format text output_config stream_options stream"
    with Provider(Script(tools=(Step(tool="tide"),))) as provider:
        assert post(connect(provider), json.dumps(dict.fromkeys(names.split(), odd)), path)[0] == 200


def test_a_client_that_hangs_up_leaves_no_traceback(capsys):
    with Provider() as provider:
        with socket.create_connection(("127.0.0.1", int(provider.url.rpartition(":")[2]))) as client:
            client.sendall(b"POST /messages HTTP/1.1\r\ncontent-length: 9\r\n\r\n{")
        assert post(connect(provider), b"{}")[0] == 200
    assert (len(provider.calls), capsys.readouterr().err) == (1, "")


@pytest.mark.parametrize(
    "schema",
    [
        Tide.model_json_schema(),
        {"type": "integer", "minimum": 18},
        {"type": "integer", "exclusiveMinimum": 1},
        {"type": "number", "exclusiveMaximum": -3},
        {"type": ["null", "string"], "minLength": 9},
        {"type": "array", "maxItems": 0},
        {"type": "array", "prefixItems": [{"const": 3}, {"type": "boolean"}]},
        {"properties": {"more": {"type": "array", "items": {"$ref": "#"}}}, "required": ["more"]},
    ],
)
def test_a_sample_fits_its_schema(schema):
    assert sample(schema) is not None
    jsonschema.validate(sample(schema), schema)


@pytest.mark.parametrize("schema", [{"$ref": "#"}, {"type": "array", "minItems": 10**12, "items": {"$ref": "#"}}])
def test_a_schema_without_end_gives_a_small_sample(schema):
    assert len(json.dumps(sample(schema))) < 5_000_000
