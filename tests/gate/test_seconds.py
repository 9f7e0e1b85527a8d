import pytest

from tests.commands import invoke


@pytest.mark.parametrize("value", ["nan", "inf", "0", "-1"])
@pytest.mark.parametrize(
    ("command", "flag"),
    [("run", "--start-timeout"), ("smoke", "--step-timeout"), ("explore", "--budget"), ("sweep", "--timeout")],
)
def test_what_is_no_length_of_time_is_refused(command, flag, value):
    result = invoke(command, f"{flag}={value}", "--", "true")
    assert result.exit_code == 2
    assert f"Invalid value for '{flag}'" in result.stderr
