"""usage: python -m corteza_conformance.mutants [--host] NAME...

The reference writer with the named patches: as an adapter for `run`, or with --host as a program for `sweep`.
`corteza-conformance mutants` lists the names.

Example:
  corteza-conformance run --scenario gap.one-record -- python -m corteza_conformance.mutants loss-uncounted"""

import sys

from .patching import wrap
from .registry import VARIANTS


def main(arguments: list[str]) -> int:
    """Parsed by hand, because the runner starts hundreds of these processes."""
    if {"-h", "--help"} & {*arguments}:
        print(__doc__)
        return 0
    names = [word for word in arguments if word != "--host"]
    if unknown := [name for name in names if name not in VARIANTS]:
        print(f"No writer is named {unknown[0]!r}.\n\n{__doc__}", file=sys.stderr)
        return 2
    for name in names:
        VARIANTS[name].apply()
    if "--host" in arguments:
        from .workload import work

        work()
    else:
        from ..adapter.reference import server

        wrap(server, "hello", lambda original, *asked: original(*asked) | {"name": " + ".join(["corteza_ref", *names])})
        server.serve()
    return 0


sys.exit(main(sys.argv[1:]))
