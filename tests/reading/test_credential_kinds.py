"""Each kind of credential, in text and in JSON values, through every layer that a view may meet it in."""

import json
import random
import string
from pathlib import Path
from urllib.parse import quote

import pytest

from corteza_ref import Redactor, audit_read
from corteza_ref.format import credentials
from corteza_ref.format.credentials.escapes import Unescaped
from tests.reading.support import event, write_stream

RANDOM = "q7" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=22))
WEAK = "hunter2"
# § marks the credential. These are hidden whatever it looks like.
KINDS = {
    "colour": [
        "\x1b[1mpassword\x1b[0m: \x1b[32m§\x1b[0m",
        "DB_\x1b[01;31m\x1b[KPASSWORD\x1b[m\x1b[K=§",
        '\x1b[34;1m"token"\x1b[0m\x1b[1;39m:\x1b[0m \x1b[0;32m"§"\x1b[0m',
        "Authorization: \x1b[2mBearer\x1b(B\x1b[m §",
        r"api_key\033[0m=\033[31m§",
    ],
    "siblings": [
        "env:\n- name: DB_PASSWORD\n  value: §\n- name: PORT\n",
        "- value: '§'\n  name: SMTP_PASS\n",
        '{"Name": "/prod/db/password", "Type": "SecureString", "Value": "§", "Version": 1}',
        "[{'value': '§', 'key': 'X-Api-Key'}]",
        "ParameterKey=DBPassword,ParameterValue=§ --region x",
        'set {\n  name  = "auth.password"\n  value = "§"\n}',
        'variable "db_password" {\n  default = "§"\n}',
        "[(b'host', b'h'), (b'x-api-key', b'§')]",
        '[["Accept", "a"], ["Authorization", "§"]]',
        "define('DB_PASSWORD', '§');",
        'client.setPassword("§")',
        "| password | § |",
        "requests.get(url, auth=('ana', '§'))",
    ],
    "blocks": [
        "db:\n  password: |\n    §\n  port: 1",
        "token: >-\n  first\n\n  §\nnext: 1",
        "    12\tsecret: |+\n    13\t  §\n    14\tport: 1",
        "password:\n  §\nport: 1",
        "api_keys:\n- one\n- §\nport: 1",
        'password = """\nfirst\n§\n"""\nport = 1',
        'SIGNING_SECRET="first\n§"\nPORT=1',
        "secret = <<EOT\nfirst\n§\nEOT\nport = 1",
        'token = (\n    "first"\n    "§"\n)',
        "password=first\\\n    §\nport=1",
        "passphrase: correct horse §\nport: 1",
        "const apiKey = `§`;",
    ],
    "xml": [
        "<password>§</password>",
        '<wsse:Password Type="text">§</wsse:Password>',
        "<apiKey>\n  <![CDATA[§]]>\n</apiKey>",
        '<add key="ClearTextPassword" value="§" />',
        '<entry key="db.password">§</entry>',
        '<user name="ana" password="§"/>',
        "<property><name>fs.secret.key</name><value>§</value></property>",
        "<key>Password</key>\n<string>§</string>",
        "&lt;password&gt;§&lt;/password&gt;",
        "<secret>§",
    ],
    "sql": [
        "CREATE USER a WITH PASSWORD '§';",
        "alter role a with login encrypted password '§'",
        "CREATE USER 'a'@'%' IDENTIFIED BY '§';",
        "alter user a identified with mysql_native_password by '§'",
        "CREATE USER a IDENTIFIED BY §;",
        "CREATE LOGIN a WITH PASSWORD = N'§'",
        "SET PASSWORD FOR 'a'@'h' = '§'",
        "CREATE SERVER s OPTIONS (user 'a', password '§')",
    ],
    "netrc": [
        "machine h login ana password §",
        "machine h.invalid\n  login ana\n  password §\n",
        "default login ana password § account a",
        "machine h password § login ana",
        "db.invalid:5432:app:ana:§",
    ],
    "connections": [
        "Server=h;Uid=sa;Pwd=§;",
        "Server=h;Password=two §;Timeout=1",
        "Driver={x};PWD={a;§};",
        "AccountName=a;AccountKey=§;EndpointSuffix=x",
        "Endpoint=sb://h/;SharedAccessKeyName=a;SharedAccessKey=§",
        "host=h password=§ dbname=a",
        "ana:§@tcp(h:3306)/app",
        "jdbc:oracle:thin:ana/§@h:1521",
        "h:6380,password=§,ssl=True",
    ],
    "commands": [
        "curl -sS -u ana:§ https://h.invalid",
        "curl 'https://h.invalid/?a=1&b=2' -H 'Accept: a; b' \\\n  --user 'ana:§'",
        "/usr/bin/curl -fsSLu ana:§",
        "docker exec db mysql -uroot -p§ app",
        "mysqldump -p'§' app",
        "sshpass -p § ssh -p 2222 h",
        "docker login -u ana -p § h.invalid",
        "redis-cli -h h -a § ping",
        "mongosh -u ana -p §",
        "sqlcmd -S h -U sa -P §",
        "ldapsearch -D cn=a -w §",
        "unzip -P § a.zip",
        "smbclient //h/s -U ana%§",
        "http -a ana:§ h.invalid",
        "htpasswd -bc file ana §",
        "sqlplus ana/§@db",
        "keytool -list -storepass §",
        "openssl rsa -passin pass:§",
        "aws configure set aws_secret_access_key §",
        "echo § | docker login --password-stdin",
        "tool --db-pass § -v",
        "['mysql', '-u', 'root', '-p§']",
        '{"command": "curl", "args": ["-u", "ana:§"]}',
        '[\n  "tool",\n  "--password",\n  "§"\n]',
    ],
    "queries": [
        "https://h.invalid/?next=%2Fv1%3Fapi_key%3D§%26page%3D2",
        "url=https%253A%252F%252Fana%253A§%2540h",
        "user%5Bpassword%5D=§&a=1",
        "body=%7B%22token%22%3A%22§%22%7D",
        "https://h.invalid/?a=1&amp;key=§",
    ],
    "variables": [
        "SEARCH_KEY: §",
        '{"SEARCH_KEY": "§"}',
        "SEARCH_KEY = '§'",
        "os.environ['SMTP_PASS'] = '§'",
        "ENV DB_PASS §",
        "<DB_PASS>§</DB_PASS>",
        "smtp_pass: §",
        "dbPass = '§'",
        "{user: 'ana', pass: '§'}",
        "API_KEY_2=§",
        "**Password:** §",
    ],
}
# These are hidden because they also look random.
RANDOM_ONLY = [
    "https://hooks.slack.com/services/T0/B0/§",
    "https://discord.com/api/webhooks/123/§",
    "https://a.webhook.office.com/webhookb2/a@b/IncomingWebhook/§/c",
    "https://chat.invalid/hooks/§",
    "https://api.telegram.org/bot123456:§/getMe",
    "https://h.invalid/api/run?code=§",
    "stripe_key: §",
    "mapsKey = '§'",
    '{"auths": {"h": {"auth": "§"}}}',
    "client-key-data: §",
    "OPENAI_API_KEY_PROD=§",
    "Invalid API key § given",
    "newvendor_§abcdefgh",
    "kind: Secret\nmetadata:\n  name: a\ndata:\n  any: §\n",
]
VALUES = [
    {"env": [{"name": "DB_PASSWORD", "value": "§"}]},
    {"ParameterValue": "§", "ParameterKey": "AdminPassword"},
    {"env": {"SEARCH_KEY": "§", "smtp_pass": "§"}},
    {"headers": [["Accept", "a"], ["X-Api-Key", "§"]]},
    {"rawHeaders": ["Host", "h", "authorization", "§"]},
    {"argv": ["tool", "--token", "§", "-v"]},
    {"argv": ["mysql", "-P", 3306, "-p§ and more"]},
    {"command": "/usr/bin/curl", "args": ["-H", "a: b; c", "-u", "ana:§"]},
    {"argv": ["sh", "-c", "sshpass -p § ssh h"]},
    {"Name": "db", "SecretString": "§"},
]
ORDINARY = [
    "mkdir -p build/out && ssh -p 2222 ana@h && docker run -p 8080:80 -u 1000:1000 app",
    "mysql -u root -p app; mkdir -pv a",
    "mysql -P3306 --port 1 && cp -pr a b",
    "psql -p 5432 -U ana; git push -u origin a:b; curl -u ana https://h.invalid:8080",
    f"sort_key={RANDOM} SORT_KEY=name primary_key: id cache_key: '{RANDOM}' session_key={RANDOM}",
    "sorted(rows, key=len); {'key': 'colour', 'value': 'red'}; key: uploads/2024/report0001.pdf",
    "PWD=/home/ana OLDPWD=/tmp\n--- PASS: TestLogin (0.00s)\nfirst_pass=yes bypass=on compass: north",
    "if not token:\n    raise Missing\n",
    'password = input("Password: ")\ntoken = self.next_token()\nconnect(password=password, n=1)',
    "Reset your password by email. The token is invalid. Users are identified by name.",
    '{"required": ["username", "password", "email"]} ["API_KEY", "DB_PASSWORD", "REGION"]',
    "password: ${DB_PASSWORD}\nusage: tool --token <token> --no-password --key-file a.pem",
    "- name: PORT\n  value: 80\n- name: DB_PASSWORD\n  valueFrom: {}\n- name: HOST\n  value: h",
    f"call_{RANDOM}abcdefgh toolu_{RANDOM} resp_{'a1' * 24} 100%25 \x1b[32mok\x1b[0m",
]
LAYERS = {
    "plain": str,
    "json": json.dumps,
    "json twice": lambda text: json.dumps({"out": json.dumps(text)}),
    "repr": repr,
    "url": lambda text: quote(text, safe=""),
}
TEXTS = [(text, secret) for texts in KINDS.values() for text in texts for secret in (RANDOM, WEAK)]
TEXTS += [(text, RANDOM) for text in RANDOM_ONLY]


def viewed(tmp_path, values):
    """Through a stream, so that the quick test of raw lines has its chance to miss one."""
    stream = write_stream(tmp_path / "w.jsonl", *(event("note", said=value) for value in values))
    return [record["said"] for record in audit_read(stream).records]


@pytest.mark.parametrize("layer", LAYERS)
def test_every_kind_is_hidden_in_text(layer, tmp_path):
    views = viewed(tmp_path, [LAYERS[layer](text.replace("§", secret)) for text, secret in TEXTS])
    assert [view for view, (_, secret) in zip(views, TEXTS, strict=True) if secret[:7] in view] == []


def test_a_long_text_hides_what_a_search_of_all_of_it_under_each_layer_would(monkeypatch):
    dice, source = random.Random(1), Path(string.__file__).read_text().replace("\\", "")
    long_values = [
        'secret = """' + "line\n" * 900 + '\\u0022 """ §"""',
        "curl -d '" + "x " * 2000 + "' \\x2du ana:§",
        "machine a.b\n\nlogin ana\n\npassword\n\n§",
        "kind: Secret\ndata:\n" + "  name: value\n" * 400 + "  last: §",
        "token=Ab1§\n" + "line\n" * 900 + "%41b1§",
    ]

    def some_source():
        return source[(start := dice.randrange(len(source))) : start + dice.choice([0, 900, 5000])]

    kinds = [dice.choice(list(LAYERS.values()))(text.replace("§", secret)) for text, secret in TEXTS]
    kinds += [text.replace("§", RANDOM) for text in long_values]
    texts = [f"{some_source()}\n{kind}\n{some_source()}\n{dice.choice(kinds)}\n{some_source()}" for kind in kinds]
    monkeypatch.setattr(credentials, "_PASSAGE_BYTES", 1)
    quick = list(map(Redactor().text, texts))
    monkeypatch.setattr(credentials, "_PASSAGE_BYTES", 1 << 30)
    monkeypatch.setattr(Unescaped, "changed_regions", lambda layer, found: [(0, len(layer.text))])
    assert list(map(Redactor().text, texts)) == quick


@pytest.mark.parametrize("secret", [RANDOM, WEAK])
@pytest.mark.parametrize("layer", [lambda value: value, json.dumps, repr])
def test_every_kind_is_hidden_in_values(secret, layer, tmp_path):
    values = [layer(json.loads(json.dumps(value, ensure_ascii=False).replace("§", secret))) for value in VALUES]
    assert [view for view in viewed(tmp_path, values) if secret in str(view)] == []


@pytest.mark.parametrize(
    ("text", "view"),
    [
        ("using \x1b[32msk-§\x1b[0m.", "using \x1b[32m[REDACTED]\x1b[0m."),
        ("db:\n  password: |\n    a\n    §\n  port: 1", "db:\n  password: |\n    [REDACTED]\n  port: 1"),
        ("sshpass -p § ssh -p 2222 h", "sshpass -p [REDACTED] ssh -p 2222 h"),
        ("next=%2F%3Fkey%3D§%26page%3D2", "next=%2F%3Fkey%3D[REDACTED]%26page%3D2"),
        ("<a><token>§</token><n>1</n></a>", "<a><token>[REDACTED]</token><n>1</n></a>"),
        (["curl", "-u", "ana:§", "h"], ["curl", "-u", "ana:[REDACTED]", "h"]),
    ],
)
def test_only_the_credential_goes(text, view):
    assert Redactor().value(json.loads(json.dumps(text, ensure_ascii=False).replace("§", RANDOM))) == view


def test_ordinary_text_and_values_stay():
    values = [
        *ORDINARY,
        ["mkdir", "-p", "a"],
        {"command": "ssh", "args": ["-p", "2222"]},
        {"required": ["token", "repo"], "sort_key": RANDOM, "MAX_KEY": 5, "name": "colour", "value": RANDOM},
    ]
    assert [view for value in values if (view := Redactor().value(value)) != value] == []


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "§") for name in ("GATEWAY_API_KEY", "STRIPE_KEY", "gh_token", "SMTP_PASS", "PGPASSWORD", "AZ_PAT")),
        *((name, "§") for name in ("SECRET_FOR_CI", "OPENAI_API_KEY_PROD", "SENTRY_DSN", "SLACK_WEBHOOK_URL")),
        ("DATABASE_URL", "postgres://ana:§@h/app"),
        ("DEPLOY_KEY", "first line\n§\n"),
    ],
)
def test_the_value_of_a_secret_named_variable_is_hidden_wherever_it_turns_up(name, value, monkeypatch, tmp_path):
    assert viewed(tmp_path, [f"got {RANDOM}."]) == [f"got {RANDOM}."]
    monkeypatch.setenv(name, value.replace("§", RANDOM))
    split = f"got {RANDOM[:9]}\x1b[1m{RANDOM[9:]}."
    assert viewed(tmp_path, [f"got {RANDOM}.", split]) == ["got [REDACTED]."] * 2


def test_variables_that_hold_no_secret_hide_nothing(monkeypatch):
    variables = {"PWD": "/srv/app", "API_KEY_FILE": "key1.txt", "USE_TOKEN": "true", "MAX_TOKEN": "128000"}
    variables |= {"GOOGLE_APPLICATION_CREDENTIALS": "/etc/a.json", "DB_PASS": "test", "SSH_AUTH_SOCK": RANDOM}
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    text = " ".join(variables.values())
    assert Redactor().text(text) == text


@pytest.mark.parametrize("stem", [*"ABCDEFGHIJKLMNOPQRSTUVWXYZ", "HOST"])
def test_a_key_is_hidden_whatever_letter_comes_before_it(stem):
    assert Redactor().text(f"{stem}_KEY=hunter22x") == f"{stem}_KEY=[REDACTED]"
