"""A host that is interrupted in the middle of recording, catches the exception and carries on.

`every STEP ROOT` raises at each place where a signal handler could run, and `random COUNT ROOT` uses a real timer.
It prints how many exceptions were raised and caught, and how many descriptors were left open.
"""

import gc
import itertools
import json
import os
import random
import signal
import sys
import time

from corteza_ref import Limits, PriceTable, Rate, Runtime, Writer, current_turn

RUNTIME = Runtime(prices=PriceTable({"m": Rate(1, 5)}))
LIMITS = Limits(turn_bytes=150)
USAGE = {"input_tokens": 10, "output_tokens": 2}


class DeadlineError(TimeoutError, ValueError):
    """Of the types that the writer's own failures have."""


def work(writer, number):
    body = json.dumps({"messages": [{"role": "user", "content": f"question {number}"}]})
    with writer.turn(model="m") as turn:
        request = turn.request(provider="p", model="m", wire="messages")
        with request.attempt(body) as attempt:
            attempt.end(raw_usage=USAGE)
        with turn.tool_call("read", {"path": number}) as call:
            call.policy({"approval": "allow"})
            call.start()
            call.output("long " * 9, "long")
            call.end("long")
        with writer.deliver("room", "text", turn=turn) as delivery:
            delivery.acknowledge("$1")
        late = request.attempt("{}")
    late.end(raw_usage=USAGE)


def at_every_place(step, root):
    """A profiler is called as each function begins and as each built-in returns, which is where handlers run."""
    for place in itertools.count(0, step):
        events = itertools.count()

        def interrupt(frame, event, argument, events=events, place=place):
            is_closing = frame.f_code.co_name == "<genexpr>"  # perhaps, and then no handler would run
            if event in ("call", "c_return") and not is_closing and next(events) == place:
                raise raised_next()

        with Writer(root, limits=LIMITS, runtime=RUNTIME) as writer:
            try:
                sys.setprofile(interrupt)
                work(writer, 0)
                sys.setprofile(None)
            except (DeadlineError, KeyboardInterrupt):
                counts["caught"] += 1
            assert current_turn() is None
            writer.turn().end()
        if next(events) <= place:
            return


def at_random(count, root):
    def interrupt(number, frame):
        raise raised_next()

    signal.signal(signal.SIGALRM, interrupt)
    rng = random.Random(count)
    for number in itertools.count():
        if counts["raised"] >= count:
            return
        with Writer(root, limits=LIMITS, runtime=RUNTIME) as writer:
            began = time.process_time()
            work(writer, number)
            seconds = time.process_time() - began
            for turn in range(50):
                try:
                    signal.setitimer(signal.ITIMER_REAL, rng.uniform(1e-6, seconds))
                    work(writer, turn)
                    signal.setitimer(signal.ITIMER_REAL, 0)
                except (DeadlineError, KeyboardInterrupt):
                    counts["caught"] += 1
                assert current_turn() is None


def raised_next():
    counts["raised"] += 1
    return DeadlineError() if counts["raised"] % 4 else KeyboardInterrupt()


if __name__ == "__main__":
    gc.disable()  # Python discards whatever is raised inside a finaliser
    counts = {"raised": 0, "caught": 0}
    descriptors = len(os.listdir("/dev/fd"))
    {"every": at_every_place, "random": at_random}[sys.argv[1]](int(sys.argv[2]), sys.argv[3])
    print(json.dumps({**counts, "leaked": len(os.listdir("/dev/fd")) - descriptors}))
