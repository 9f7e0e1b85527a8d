"""Which turn work belongs to, among tasks, generators and threads, and after the turn has ended."""

import asyncio
import contextvars
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, contextmanager

import pytest

from corteza_ref import current_turn
from tests.writer.support import USAGE, attempt, checked, payload


def job():
    return current_turn() and current_turn().job_id


async def job_in_a_task():
    async def look():
        return job()

    return await asyncio.create_task(look())


def test_async_with_works_wherever_with_does(bench):
    async def main():
        async with bench.writer as writer, writer.turn() as turn, turn.as_current():
            assert current_turn() is turn
            async with attempt(turn) as sent:
                await asyncio.sleep(0)
                sent.end(raw_usage=USAGE)
            async with writer.deliver("room", "text"), writer.dispatch("archival", timeout_seconds=1):
                await asyncio.sleep(0)
            async with turn.tool_call("t") as call, writer.evaluate(call.context()):
                raise LookupError

    with pytest.raises(LookupError):
        asyncio.run(main())
    assert bench.types()[-3:] == ["tool_capture_end", "tool_event", "turn_end"]
    assert (bench.only("turn_end")["termination"]["status"], checked(bench.root)[0]) == ("error", set())


def test_looking_up_the_exit_method_ends_nothing(bench):
    turn = bench.writer.turn()
    assert hasattr(turn, "__exit__")
    turn.__enter__()
    assert hasattr(turn, "__aexit__")
    assert current_turn() is turn
    turn.__exit__(None, None, None)
    assert turn.result.status == "done"


def test_a_turn_can_be_current_without_being_ended(bench):
    turn = bench.writer.turn(job_id="a")

    def in_a_thread():
        with turn.as_current():
            return job()

    with pytest.raises(LookupError), turn.as_current():
        raise LookupError
    with ThreadPoolExecutor(1) as pool:
        assert (pool.submit(in_a_thread).result(), pool.submit(job).result()) == ("a", None)
    assert (turn.is_open, job()) == (True, None)


def answer(writer, name):
    with writer.turn(job_id=name):
        yield job()
        with writer.turn(job_id=f"{name} inner"):
            yield job()
        yield from (job() for _ in range(1))
        yield asyncio.run(job_in_a_task())


def test_interleaved_generators_keep_their_own_turns(bench):
    a, b = answer(bench.writer, "a"), answer(bench.writer, "b")
    assert (next(a), next(b), job()) == ("a", "b", None)
    with bench.writer.turn(job_id="consumer"):
        assert list(zip(a, b, strict=True)) == [("a inner", "b inner"), ("a", "b"), ("a", "b")]
        assert job() == "consumer"
    assert (job(), checked(bench.root)[0]) == (None, set())


def test_a_generator_keeps_its_turn_when_each_step_has_another_thread_and_context(bench):
    steps = answer(bench.writer, "a")
    with ThreadPoolExecutor(2) as pool:
        seen = [pool.submit(contextvars.copy_context().run, next, steps, None).result() for _ in range(5)]
    assert seen == ["a", "a inner", "a", "a", None]


def test_interleaved_async_generators_and_the_tasks_that_they_start(bench):
    async def steps(name):
        async with bench.writer.turn(job_id=name):
            for _ in range(2):
                yield job(), await job_in_a_task()

    async def main():
        a, b = steps("a"), steps("b")
        seen = [await anext(each) for each in (a, b, a, b)]
        between = job()
        await a.aclose()
        await b.aclose()
        return seen, between, job()

    assert asyncio.run(main()) == ([("a", "a"), ("b", "b")] * 2, None, None)


def test_a_turn_that_a_context_manager_opens_is_its_callers(bench):
    @contextmanager
    def wrapped(name):
        with bench.writer.turn(job_id=name):
            yield

    @asynccontextmanager
    async def wrapped_async(name):
        async with bench.writer.turn(job_id=name):
            yield

    def steps(name):
        with ExitStack() as stack:
            stack.enter_context(wrapped(name))
            yield job()
            yield job()

    async def main():
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(wrapped_async("async"))
            return job(), await job_in_a_task()

    with wrapped("plain"):
        assert job() == "plain"
    assert list(zip(steps("a"), steps("b"), strict=True)) == [("a", "b")] * 2
    assert asyncio.run(main()) == ("async", "async")


@pytest.fixture
def fixture_turn(bench):
    with bench.writer.turn() as turn:
        yield turn


def test_a_turn_that_a_fixture_opens_is_the_tests(fixture_turn):
    assert current_turn() is fixture_turn


@pytest.mark.parametrize("starts_late", [False, True])
def test_an_attempt_that_outlives_its_turn_is_billed_once_to_a_follow_up(bench, starts_late):
    body = {"messages": ["as sent"]}
    with bench.writer.turn(job_id="j", session_id="s", owner="o", role="doer") as turn:
        attempt(turn).end(raw_usage=USAGE)
        late = None if starts_late else attempt(turn, body)
    late = late or attempt(turn, body)
    body["messages"].append("added since")
    late.end(raw_usage=USAGE)
    late.end(raw_usage=USAGE)

    _, follow_up = bench.records("turn_start")
    assert (follow_up["origin"]["kind"], follow_up["origin"]["parent_turn"]) == ("follow_up", turn.ref.fields())
    assert [follow_up[label] for label in ("job_id", "session_id", "owner", "role")] == ["j", "s", "o", "doer"]
    start = bench.records("request_start")[-1]
    assert payload(start["manifest"]["request"]) == b'{"messages":["as sent"]}'
    assert start.get("continues_attempt") == (None if starts_late else f"{turn.id}:r2:1")
    rules, summary = checked(bench.root)
    assert (rules, summary.input_tokens, bench.notices) == (set() if starts_late else {"effect.unresolved"}, 20, [])


def test_a_follow_up_keeps_the_requests_credentials_out_of_its_errors(bench):
    key = "hunter2" * 3
    with bench.writer.turn() as turn:
        late = attempt(turn, headers={"Authorization": f"Bearer {key}"})
    late.fail(ValueError(f"refused {key}"))
    assert bench.only("request_error")["condition_message"] == "refused [REDACTED]"
    assert key not in bench.writer.stream.path.read_text()
