"""The reference writer's adapter. Each profile is a module, and each command the function of its name."""
