"""The two ways to start a writer, an adapter and a program. Each only turns faults into observations."""
