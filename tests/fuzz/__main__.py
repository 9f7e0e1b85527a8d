"""Run one fuzzer: `python -m tests.fuzz streams -max_total_time=600`. Other arguments are libFuzzer's."""

import sys
import tempfile
from importlib import import_module
from pathlib import Path

import atheris

from tests.fuzz.mutation import reshaped


def mutate(data, max_size, seed):
    return (reshaped(data, seed) if seed % 3 else atheris.Mutate(data, max_size))[:max_size]


with atheris.instrument_imports(include=["corteza_ref", "corteza_conformance"]):
    target = import_module(f"tests.fuzz.{sys.argv[1]}")

with tempfile.TemporaryDirectory() as corpus:
    for number, seed in enumerate(target.seeds()):
        Path(corpus, str(number)).write_bytes(seed)
    atheris.Setup([sys.argv[0], corpus, "-max_len=16384", *sys.argv[2:]], target.probe, custom_mutator=mutate)
    atheris.Fuzz()
