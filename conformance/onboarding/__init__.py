"""The first minutes with the suite: an adapter skeleton, and a workflow that runs it."""
