"""The reference writer's adapter. Each profile is a module whose `COMMANDS` are what a host does."""
