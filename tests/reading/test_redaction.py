import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corteza_ref import Redactor
from corteza_ref.terminal import printable, printable_json
from tests.reading.support import FAKE

BEGIN, END = (f"-----{edge} RSA PRIVATE" + " KEY-----" for edge in ("BEGIN", "END"))
MARKERS = ("[REDACTED]", "[REDACTED PRIVATE KEY]")
SHAPES = [
    *(prefix + FAKE * 2 for prefix in ("sk-", "ghp_", "github_pat_", "glpat-", "AIza", "xoxb-", "sk_live_", "hf_")),
    "AKIA" + FAKE.upper(),
    f"eyJ{FAKE}.eyJ{FAKE}.{FAKE}",
]
# X marks the credential.
TEXTS = [
    "Authorization: Bearer X",
    "authorization: Basic X\nAccept: text/plain",
    "sent bearer X, got 401",
    "Cookie: X",
    "postgres://ana:X@db.invalid/app",
    r"https:\/\/ana:X@db.invalid",
    "GET /v1/models?key=X&page=2",
    "https://h.invalid/?a=1&access_token=X&page=2",
    "Server=db;Password=X;Timeout=3",
    "DB_PASSWORD=X make",
    "client_secret: X\nname: app",
    'token <- "X"',
    "{'apiKey' => 'X'}",
    r"{\"token\":\"X\",\"n\":1}",
    '{"secret":X,"n":1}',
    ' $ secret: chr "X"',
    "tool --api-key X --verbose",
    r"https://h.invalid/?a=1\u0026key=X",
    "DB_PASS=X make",
    "MYSQL_PWD='X' mysql",
    "export OPENAI_KEY=X",
    "SECRET_KEY_BASE=X rails",
    "API key: X",
    '{"api.key": "X"}',
    'os.environ["API_KEY"] = "X"',
    'api_key: str = "X"',
]


def leaves(value):
    if isinstance(value, dict | list):
        return [leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)]
    return [value]


def test_all_that_corteza_hides_is_hidden(shared_data):
    cases = [json.loads(line) for line in (shared_data / "redaction-cases.jsonl").read_bytes().splitlines()]
    assert cases
    for case in cases:
        ours = Redactor(case["secrets"]).value(case["input"])
        if not case["name"].startswith("known-hits"):
            for mine, theirs in zip(leaves(ours), leaves(case["corteza"]), strict=True):
                assert set(re.findall(r"\w+", str(mine))) <= {"REDACTED", *re.findall(r"\w+", str(theirs))}, case


@pytest.mark.parametrize("credential", [FAKE, "hunter2"])
@pytest.mark.parametrize("text", TEXTS)
def test_a_credential_is_hidden_and_its_context_kept(text, credential):
    before, after = text.split("X")
    assert Redactor().text(before + credential + after) == before + "[REDACTED]" + after


@pytest.mark.parametrize("shape", SHAPES, ids=range(len(SHAPES)))
@pytest.mark.parametrize("before", ["", "key ", "\\n", "%20"])
def test_vendors_keys_need_no_label(shape, before):
    assert Redactor().text(f"{before}{shape} failed") == f"{before}[REDACTED] failed"


@pytest.mark.parametrize(
    ("text", "view"),
    [
        (f"a {BEGIN}\n{FAKE}\n{END} b", "a [REDACTED PRIVATE KEY] b"),
        (f"a {BEGIN}\n{FAKE}\n{FAKE}", "a [REDACTED PRIVATE KEY]"),
        (f"{FAKE}\n{FAKE}\n{END} b", "[REDACTED PRIVATE KEY] b"),
        ('{"secret":{"a":["}"],"b":"x"},"n":1}', '{"secret":[REDACTED],"n":1}'),
        ("PASSWORD=a,b&c;d next", "PASSWORD=[REDACTED] next"),
        ('{"secret":\n  ["x"],"n":1}', '{"secret":\n  [REDACTED],"n":1}'),
        (r"{\"secret\":{\"a\":\"}\\\"}\",\"b\":\"x\"}, \"n\":1}", r"{\"secret\":[REDACTED], \"n\":1}"),
        ("{'secret':['a]','x'],'n':1}", "{'secret':[REDACTED],'n':1}"),
        (r"password='a\'b' next", "password='[REDACTED]' next"),
        ("password=b'x' next", "password=b'[REDACTED]' next"),
        ("postgres://ana:9a/b@db.invalid/app", "postgres://ana:[REDACTED]@db.invalid/app"),
        ("Authorization: Negotiate abcdefg\nHost: h", "Authorization: [REDACTED] [REDACTED]\nHost: h"),
        ("password=1234", "password=[REDACTED]"),
        ("password=9token=1", "password=[REDACTED]"),
        (f'secret: "x token="{FAKE}"', 'secret: "[REDACTED]"[REDACTED]"'),
        (f"token={FAKE} and x{FAKE}", "token=[REDACTED] and x[REDACTED]"),
        ("\ud800 token=é\ud800", "\ud800 token=[REDACTED]"),
    ],
    ids=range(17),
)
def test_awkward_credentials(text, view):
    assert Redactor().text(text) == view
    assert Redactor().text(view) == view


@pytest.mark.parametrize(
    "text",
    [
        'input_tokens=12 max_tokens: 4096 {"max_token":50,"api_key":true,"secret":null}',
        f"sync_token={FAKE} task-{FAKE}",
        "if token == other: use a bearer token",
        "https://example.invalid:8080/a@b?monkey=1 " + "ab" * 32,
        'cost_per_token=0.000003 {"cost_per_token": 3e-06} token: 1,234 session_key=room',
        r"http://[::1]:80/a@b https:\/\/example.invalid:443\/@ana",
    ],
    ids=range(6),
)
def test_ordinary_text_is_left(text):
    assert Redactor().text(text) == text


def test_everything_under_a_secret_key_is_hidden():
    value = {"secret": {"a": ["x", 5, None]}, "password": 1234, "token": 3, "api_key": True, "session_key": "k"}
    hidden = {"secret": {"a": ["[REDACTED]", "[REDACTED]", None]}, "password": "[REDACTED]"}
    assert Redactor().value(value) == value | hidden
    assert Redactor().value({"access_token": 12345678901234}) == {"access_token": "[REDACTED]"}


@pytest.mark.parametrize("spelling", ['é"</a b', r"\u00e9\"</a b", r"é\"<\/a b", r"é\\\"</a b", "%C3%A9%22%3C%2Fa+b"])
def test_a_supplied_secret_is_hidden_in_each_spelling(spelling):
    assert Redactor(['é"</a b']).text(f"({spelling})") == "([REDACTED])"


def test_supplied_secrets_spare_markers_and_structure():
    redactor = Redactor(["turn", "RED", "abc", "bcd", FAKE])
    record = {"type": "turn_end", "hash": "0abc0", "turn_id": f"w:{FAKE}", "call_id": "abc", "turn": "abcd turn"}
    hidden = {"turn_id": "w:[REDACTED]", "call_id": "[REDACTED]", "turn": "[REDACTED] [REDACTED]"}
    assert redactor.value(record) == record | hidden


def test_one_string_is_one_secret():
    assert Redactor("plugh").text("gulp plugh") == "gulp [REDACTED]"


def test_many_labelled_credentials_are_all_followed():
    values = [f"fake{number:04}{FAKE[: 5 + number % 9]}" for number in range(200)]
    view = Redactor().text(" ".join(f"token={value} x{value}" for value in values))
    assert view == " ".join(["token=[REDACTED] x[REDACTED]"] * 200)


@pytest.mark.parametrize(
    "unit",
    [
        "token",
        "token=",
        'token:"',
        "token:[",
        "token:[\\",
        "://a:",
        "://a:b/",
        "A_KEY=",
        BEGIN[:-1],
        "sk-",
        "secret" + " " * 99,
        *("key=", "name: token\n", "<password>", "password:\n ", "\ntoken='", "curl -u a ", "%2541", "\x1b["),
    ],
)
def test_a_flood_of_near_credentials_ends(unit):
    assert Redactor().text(unit * (60_000 // len(unit)) + f"\n] password={FAKE}").endswith(MARKERS)


PIECES = st.sampled_from(
    [
        *("token", "Pass", "word", "api", "key", "secret", "Bearer", "cookie", "chr", "sync", "é", "\ud800", "a"),
        *"\"'\\/:=<-_. \t\n\r\f@?&[]{1",
        *("--", "://", "<-", "</", FAKE, "sk-", BEGIN, END, *(text.replace("X", FAKE) for text in TEXTS)),
        *("%3D", "%74", "\x1b[0m", "_KEY", "session_", "_pass", "curl", "mysql", "-u", "-p", "name", "value", ">"),
    ]
)
STRINGS = st.lists(PIECES, max_size=7).map("".join)


@settings(max_examples=400)
@given(STRINGS, st.one_of(STRINGS, st.integers(), st.lists(STRINGS, max_size=3)), st.lists(STRINGS, max_size=1))
def test_the_prefilter_misses_nothing(key, value, secrets):
    redactor, record = Redactor(secrets), {key: value}
    plain = json.dumps(record, ensure_ascii=False).encode("utf-8", "backslashreplace")
    for line in (json.dumps(record).encode(), plain, plain.replace(b"/", b"\\/"), plain.replace(b"k", b"\\u006b")):
        if redactor.value(record) != record:
            assert 1 in redactor.suspect_lines(b'{"n":1}\n' + line + b"\n")


def test_the_prefilter_passes_ordinary_records(corteza_trees):
    streams = list(corteza_trees.rglob("*.jsonl"))
    assert streams
    lines = b"".join(stream.read_bytes() for stream in streams)
    assert len(Redactor().suspect_lines(lines)) < 0.005 * lines.count(b"\n")


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2J\r\n\t\x9b", r"\x1b[2J\r\n\t\x9b"),
        ("\u202egnp\ud800", r"\u202egnp\ud800"),
        ("::error::x ::stop", r"\x3a:error::x \x3a:stop"),
        ("a ##[group] ##vso[task]", r"a \x23#[group] \x23#vso[task]"),
        ("stats::lm ## é 語", "stats::lm ## é 語"),
    ],
    ids=range(5),
)
def test_printable_text_commands_nothing(text, shown):
    assert printable(text) == shown
    document = printable_json(json.dumps(text, ensure_ascii=False))
    assert json.loads(document) == text
    assert document.isprintable()
    assert "##[" not in document


def test_printable_text_may_keep_its_lines():
    assert printable("a\tb\n  ::x\r", multiline=True) == "a\tb\n  \\x3a:x\\r"
