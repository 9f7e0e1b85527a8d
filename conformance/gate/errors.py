"""The one error that the gate raises."""


class SettingsError(Exception):
    """A flag, a settings file or a baseline cannot be used. The message names the cause."""
