"""The version of the library and the suite."""

__version__ = "0.1.0"
