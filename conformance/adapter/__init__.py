"""The adapter protocol: its client, and the reference writer's adapter."""
