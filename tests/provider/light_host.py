"""An agent that speaks HTTP itself, and so starts quickly. Each argument names a way in which it differs."""

import http.client
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

from corteza_ref import PriceTable, Runtime, Writer

QUIRKS = set(sys.argv[1:])
ANTHROPIC = "anthropic" in QUIRKS
MODEL = "tide-1"
URL = urlsplit(os.environ["ANTHROPIC_BASE_URL" if ANTHROPIC else "OPENAI_BASE_URL"])
PATH = URL.path + ("/v1/messages" if ANTHROPIC else "/chat/completions")
NAMES = ("input_tokens", "output_tokens") if ANTHROPIC else ("prompt_tokens", "completion_tokens")
TOTALS_ONLY = "totals-only" in QUIRKS

writer = Writer(runtime=Runtime(prices=PriceTable({})))


def post(body):
    connection = http.client.HTTPConnection(URL.netloc)
    connection.request("POST", PATH, body)
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def recorded_body(body):
    if "draft-body" in QUIRKS:
        return {key: value for key, value in json.loads(body).items() if key != "max_tokens"}
    return json.loads(body) if "respelled-body" in QUIRKS else body


def recorded_usage(usage):
    if usage is None:
        return dict.fromkeys(NAMES, 0) if "zero-usage" in QUIRKS else None
    if "misreport" in QUIRKS:
        return usage | {NAMES[1]: usage[NAMES[1]] - 1}
    dropped = "cache" if "drop-cache" in QUIRKS else "completion_tokens_details" if "drop-reasoning" in QUIRKS else "-"
    return {key: value for key, value in usage.items() if dropped not in key}


def try_once(request, body):
    attempt = None if "late-start" in QUIRKS else request.attempt(recorded_body(body))
    try:
        status, reply = post(body)
        if status != 200 and "hide-retry" in QUIRKS:
            status, reply = post(body)
    except http.client.IncompleteRead as error:
        if "no-ending" in QUIRKS:
            raise
        attempt.end() if "cut-is-complete" in QUIRKS else attempt.fail(error)
        return None
    attempt = attempt or request.attempt(body)
    facts = {"raw_usage": recorded_usage(reply.get("usage"))}
    if "anonymous" not in QUIRKS:
        model = MODEL if "echo-model" in QUIRKS else reply.get("model")
        facts |= {"response_id": reply.get("id"), "reported_model": model}
    attempt.end(http_status=status, **facts)
    if "count-twice" in QUIRKS:
        request.attempt(body).end(**facts)
    return reply if status == 200 else None


def ask(turn, question):
    body = json.dumps({"model": MODEL, "max_tokens": 99, "messages": [{"role": "user", "content": question}]})
    request = turn.request(provider="test", model=MODEL, wire="messages" if ANTHROPIC else "chat_completions")
    for _ in range(3):
        if reply := try_once(request, body):
            return reply.get("usage") or {}
    raise RuntimeError("no reply")


def total_of(usages):
    usages = usages[-1:] if "last-total" in QUIRKS else usages * 2 if "double-total" in QUIRKS else usages
    total = {name: sum(usage.get(name, 0) for usage in usages) for name in NAMES}
    if "cache-in-input" in QUIRKS:
        total[NAMES[0]] += sum(each["cache_read_input_tokens"] + each["cache_creation_input_tokens"] for each in usages)
    return total


def work(question):
    with writer.turn(model=MODEL, request_callback=not TOTALS_ONLY) as turn:
        usages = [ask(turn, question) for _ in range(2 if TOTALS_ONLY else 1)]
        if TOTALS_ONLY:
            turn.report(total_of(usages))
        if "unrecorded" in QUIRKS:
            post(json.dumps({"model": MODEL, "messages": []}))
    return turn.result.usage


def work_elsewhere():
    with writer.turn(model="local", request_callback=not TOTALS_ONLY) as turn:
        usage = {"input_tokens": 5000, "output_tokens": 900}
        turn.request(provider="other", model="local", wire="messages").attempt("{}").end(raw_usage=usage)
        turn.report(usage)


def run_number():
    with open("runs", "ab") as runs:
        runs.write(b".")
        return runs.tell()


with writer:
    if "second-provider" in QUIRKS:
        work_elsewhere()
    if "threads" in QUIRKS:
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(work, ["The same?"] * 4))
    elif (work("First?") or "stop-if-unknown" not in QUIRKS) and not work("Second?") and "ask-twice" in QUIRKS:
        work("Second?")
    for quirk in QUIRKS:
        if quirk.startswith("extra-in-run-") and run_number() == int(quirk.removeprefix("extra-in-run-")):
            work("One more?")
    if "after-turns" in QUIRKS:
        post(json.dumps({"model": MODEL, "messages": []}))
print("done")
