"""A host on the reference writer that never does quite the same twice. Its arguments name its habits and its bug."""

import os
import pathlib
import sys
import threading
import time
import uuid

from corteza_conformance.mutants.registry import VARIANTS
from corteza_ref import PriceTable, Runtime, Writer

counter, *habits = sys.argv[1:]
with open(counter, "ab") as file:
    file.write(b".")
run = pathlib.Path(counter).stat().st_size
for name in VARIANTS.keys() & habits:
    VARIANTS[name].apply()


def answer(writer, number, retries=0):
    with writer.turn() as turn:
        request = turn.request(provider="openai", model="m", wire="chat")
        for _ in range(retries):
            request.attempt("q").end(http_status=429)
        attempt = request.attempt("q")
        time.sleep((number + run) % 3 / 500)
        attempt.end(raw_usage={"prompt_tokens": 1, "completion_tokens": 1})
    return turn.result


with Writer(runtime=Runtime(prices=PriceTable({}))) as writer:
    if "threads" in habits:
        threads = [threading.Thread(target=answer, args=(writer, number)) for number in range(3)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    for number in range(run % 3 if "polls" in habits else 0):
        answer(writer, number)
    if "own-events" in habits:
        writer.record(f"x_{os.getpid()}", dict)
    result = answer(writer, 0, retries=int("retries" in habits and run % 4 == 0))
    if "asks-again" in habits and result.usage is None:
        answer(writer, 0)
    answer(writer, 1)
known = result.usage is not None or "apologises" not in habits
print(f"{time.time()} request {uuid.uuid4()}: {'the answer is 42' if known else 'sorry'}")
