"""The provider that `sweep` plays, for one test."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

from msgspec import convert, structs

from ..engine.kinds import BY_NAME, CLEAN, PROVIDER_KINDS
from ..evidence.activity import Activity
from ..evidence.observation import Observation
from ..evidence.snapshot import take_snapshot
from ..model.results import Examination
from ..provider import Provider, Script, Step
from ..provider.script import Speaker, named_tool
from ..rules.judgement import Judgement
from ..rules.provider import judge_calls
from .verdicts import insist_with


class ModelProvider(Provider):
    def script(self, *steps: Mapping[str, object], tools: Iterable[str] = ()) -> None:
        """Say what to answer from now on, as `--provider-script` and `--tool` do."""
        script = Script(steps=convert(steps, tuple[Step, ...]), tools=tuple(map(named_tool, tools)))
        self.service.speaker = Speaker(script)

    def fail(self, fault: str, *, call: int = 1) -> None:
        """Give a fault, such as `provider-429`, to the next call or to a later one."""
        if fault not in PROVIDER_KINDS:
            raise ValueError(f"the provider's faults are {', '.join(sorted(PROVIDER_KINDS))}, not {fault!r}")
        self.service.faults.append(structs.replace(BY_NAME[fault].fault, occurrence=len(self.calls) + call))

    def assert_recorded(
        self,
        directory: Path,
        *,
        fail_on: Literal["error", "warning"] | None = None,
        expect: Iterable[str] = (),
        project: str | Path = ".",
    ) -> None:
        """Assert the `provider` rules of the directory that this provider was given."""
        __tracebackhide__ = True
        judgement = Judgement(())
        judge_calls(Activity(Observation(after=take_snapshot(directory), served=self.calls)), judgement)
        examination = Examination(command="sweep", subject=str(directory), cases=[judgement.as_case(CLEAN)])
        insist_with(examination, project, fail_on, tuple(expect))
