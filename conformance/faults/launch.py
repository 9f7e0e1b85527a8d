"""Starts a command in a session of its own, held at a gate until the runner is ready for it."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence

from .model import LaunchError

# The gate is one line of stdin: if the runner dies before the watchdog knows of the child, the command never runs.
# SIGXFSZ is ignored so that a size limit gives an error rather than a death.
_GATE = 'read -r corteza_gate || exit; trap "" XFSZ; exec "$@"'
_SHELL_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_INTERPRETER = re.compile(rb"#![ \t]*([^ \t\n]+)")

# The supervisor's thread could then never answer the write by which a child reports a failed exec.
_VFORK_HOLDS_THE_GIL = sys.platform == "linux" and sys.version_info < (3, 11, 5)


class Launch:
    """A command that has been checked, so that a failure to start has a cause in plain words."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str], cwd: str, umask: int | None) -> None:
        if not command:
            raise LaunchError("no command was given")
        if not (os.path.isdir(cwd) and os.access(cwd, os.X_OK)):
            raise LaunchError(f"cannot run {command[0]!r} in {cwd}: no such directory, or no permission to enter it")
        self._name = command[0]
        self._argv = _gated([_locate(command[0], env, cwd), *command[1:]], env)
        self._env, self._cwd, self._umask = env, cwd, umask

    def spawn(self) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                self._argv,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=self._env,
                cwd=self._cwd,
                umask=-1 if self._umask is None or sys.platform == "win32" else self._umask,
                start_new_session=True,
                group=os.getegid() if _VFORK_HOLDS_THE_GIL else None,  # asking for a group rules vfork out
            )
        except (OSError, ValueError) as error:
            raise LaunchError(f"cannot run {self._name!r}: {error}") from error


def open_gate(process: subprocess.Popen[bytes]) -> None:
    if sys.platform != "win32" and process.stdin:
        os.write(process.stdin.fileno(), b"\n")


def _gated(command: list[str], env: Mapping[str, str]) -> list[str]:
    if sys.platform == "win32":
        return command
    # Some shells drop variables whose names they cannot spell, so `env` puts those back.
    unspellable = [f"{name}={value}" for name, value in env.items() if not _SHELL_NAME.fullmatch(name)]
    return ["/bin/sh", "-c", _GATE, "sh", *(["/usr/bin/env", "--", *unspellable] if unspellable else []), *command]


def _locate(name: str, env: Mapping[str, str], cwd: str) -> str:
    if os.path.dirname(name):
        path = os.path.join(cwd, name)
        program = shutil.which(path)
        if program is None:
            problem = "it is not an executable file" if os.path.exists(path) else "no such file"
            raise LaunchError(f"cannot run {name!r}: {problem}")
    else:
        program = shutil.which(name, path=os.pathsep.join(os.path.join(cwd, part) for part in os.get_exec_path(env)))
        if program is None:
            hint = (
                f"; for the file of that name here, write ./{name}" if os.path.isfile(os.path.join(cwd, name)) else ""
            )
            raise LaunchError(f"cannot run {name!r}: no executable of that name is on PATH{hint}")
    if sys.platform != "win32" and os.access(program, os.R_OK):
        _check_interpreter(name, program, cwd)
    return program


def _check_interpreter(name: str, program: str, cwd: str) -> None:
    with open(program, "rb") as file:
        shebang = _INTERPRETER.match(file.read(256))
    if shebang and not os.path.exists(os.path.join(cwd, interpreter := os.fsdecode(shebang[1]))):
        hint = " (the script has CRLF line ends)" if interpreter.endswith("\r") else ""
        raise LaunchError(f"cannot run {name!r}: its interpreter {interpreter!r} does not exist{hint}")
