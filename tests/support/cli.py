from click.testing import CliRunner

from yoloinject.cli import cli


def yoloinject(*words, code=0):
    """Run a command in this process, check its exit code, and return the result with `stdout` and `stderr`."""
    result = CliRunner().invoke(cli, [str(word) for word in words], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def refusal(*words):
    """Run a command that must refuse, and return its message."""
    return yoloinject(*words, code=2).stderr
