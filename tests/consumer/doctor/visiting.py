"""Running `doctor`, and reading what it prints."""

import re

from click.testing import CliRunner

from consumer.cli import cli


class Visit:
    def __init__(self, environment, *flags, **settings):
        variables = environment | {f"LINEAGE_{name.upper()}": str(value) for name, value in settings.items()}
        result = CliRunner().invoke(cli, ["doctor", *flags], env=variables, catch_exceptions=False)
        self.status, self.output = result.exit_code, result.output
        self.findings = re.findall(r"^(ok|warning|failed) +(.{13}) (.*(?:\n +Fix: .*)?)", self.output, re.MULTILINE)
        if self.findings:
            assert self.status == any(level == "failed" for level, _, _ in self.findings)

    def said(self, level, subject):
        return [text for found, about, text in self.findings if (found, about.strip()) == (level, subject)]

    def expect(self, level, subject, *words):
        assert any(all(word in text for word in words) for text in self.said(level, subject)), self.output
