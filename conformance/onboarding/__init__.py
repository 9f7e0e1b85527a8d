"""The first minutes with the suite: an adapter skeleton, and a quick try of an adapter."""
