"""Usage: with_jsonschema_rs.py RECORD_SCHEMA STREAM...   Prints how many records are valid."""

import json
import sys

from jsonschema_rs import JsonTextValidator

with open(sys.argv[1], "rb") as file:
    is_valid = JsonTextValidator(json.load(file)).is_valid
valid = 0
for stream in sys.argv[2:]:
    with open(stream, "rb", buffering=1 << 16) as file:
        valid += sum(map(is_valid, file))
print(valid)
