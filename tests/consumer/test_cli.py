import pytest
from click.testing import CliRunner

from consumer.cli import COMMANDS, cli


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    result = CliRunner().invoke(cli, [name, "--help"], catch_exceptions=False)
    assert (result.exit_code, result.stdout.split()[:3]) == (0, ["Usage:", "starrocks-lineage", name])


@pytest.mark.parametrize(
    ("arguments", "variables", "suggestion"),
    [
        (["analyse"], {}, "'analyze'"),
        (["analyze", "--timezone", "UTC", "-"], {}, "--time-zone"),
        (["analyze", "-"], {"LINEAGE_TIMEZONE": "UTC"}, "LINEAGE_TIME_ZONE"),
    ],
)
def test_a_misspelling_gets_a_suggestion(arguments, variables, suggestion):
    result = CliRunner().invoke(cli, arguments, env=variables, catch_exceptions=False)
    assert result.exit_code == 2
    assert suggestion in result.stderr
