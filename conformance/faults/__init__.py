"""Real faults, injected into child processes from outside."""
