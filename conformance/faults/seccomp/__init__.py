"""Tier `seccomp`: the kernel pauses each filesystem call until the runner has decided its fate. Linux only."""
