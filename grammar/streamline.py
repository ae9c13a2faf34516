"""Takes out of ANTLR's Python parser, from standard input to standard output, what only other users need.

ANTLR spends several calls on each token, for a parse tree, listeners and recovery from errors. This parser has none
of those, so the calls become plain code over `token_types` and `token_index`. Its decisions stay as ANTLR made them.
"""

import re
import sys

_TOKEN_TYPES = range(-1, 1024)
_NEXT = "types[self.token_index]"
_REFUSE = "raise Malformed(self.token_index)"
_KNOWN = rf"self.known_choices[\3].get({_NEXT})"

# Each pattern starts after a line's indentation, which is `\1`.
_REWRITES = (
    (r"def \w+\(self, i:int=None\):\n.*\n.*\n.*\n.*", ""),
    (r"def \w+\(self\):\n +return (?:self\.get|SqlParser\.RULE).*", ""),
    (r"def copyFrom\(.*\n.*", ""),
    (r"(?:__slots__|self\.state|self\._la|self\.parser) = .*", ""),
    (r"(?:super\(\)\.__init__\(par|self\.(?:copyFrom|enterOuterAlt|_errHandler\.(?:sync|reportMatch))\().*", ""),
    (r"def __init__\(self, parser, .*", r"\1def __init__(self):"),
    (r"localctx = (\S+)\(self, localctx\)", r"\1localctx = \2()"),
    (r"(?:\S+ = )?self\._errHandler\.recoverInline\(self\)|raise NoViableAltException\(self\)", rf"\1{_REFUSE}"),
    (r"(\S+) = (self\.match\(.*)", r"\1\2 = self.token_index\n\1\3"),
    (r"self\.match\((\S+)\) *", rf"\1if {_NEXT} != \2: {_REFUSE}\n\1self.consume()"),
    (r"self\.matchWildcard\(\) *", rf"\1if {_NEXT} <= 0: {_REFUSE}\n\1self.consume()"),
    (r"self\.consume\(\) *", r"\1self.token_index += 1"),
    (r"(\w+) = self\._input\.LA\(1\)", rf"\1\2 = {_NEXT}"),
    (r"(\S+) = self\._input\.LT\(1\)", r"\1\2 = self.token_index"),
    (r"(\w+) = self\._interp\.\w+\(self\._input,(\d+),.*", rf"\1\2 = {_KNOWN} or self.next_choice(\3)"),
    (r"((?:el)?if token in) \[(.*)\]:", r"\1\2 {\3}:"),
    (r"(while _alt!=\d+) and _alt!=ATN\.INVALID_ALT_NUMBER:", r"\1\2:"),
)
_RULE = re.compile(
    r" {8}localctx = (\S+)\(self, self\._ctx, self\.state\)\n.*\n {8}try:\n((?: {12}.*\n)*)"
    r" {8}except .*\n(?: {12}.*\n)* {8}finally:\n.*\n"
)
_CONTEXT = re.compile(r"( {4}class .*\n) {8}def __init__\(self\):\n((?: {12}.*\n)*)")


def streamlined(source: str) -> str:
    head, rules = re.split(r"(?m)^(?= {4}class \w+Context)", source, maxsplit=1)
    rules = re.sub(r"(?m)^ *\n", "", rules)
    for pattern, replacement in _REWRITES:
        rules = re.sub(rf"(?m)^( +)(?:{pattern})$" + "\n" * (not replacement), replacement, rules)
    rules = _CONTEXT.sub(_context, _RULE.sub(_rule, rules))
    rules = re.sub(r"(?m)^( +(?:if|while) )(.*1 << .*):$", _token_set, rules)
    numbers = dict(re.findall(r"(?m)^ {4}([A-Z_]+)=(\d+)$", head)) | {"EOF": "-1"}
    rules = re.sub(r"!= SqlParser\.(\w+):", lambda found: f"!= {numbers[found[1]]}:", rules)
    if left := re.search(r".*(?:self\._[a-z]|self\.state\b|\bATN\b).*", rules):
        raise SystemExit(f"cannot streamline: {left[0].strip()}")
    return head + re.sub(r"(?m)^(?= {4}(?:class|def) )", "\n", rules)


def _rule(found: re.Match[str]) -> str:
    body = re.sub(r"(?m)^ {4}", "", found[2])
    start = f"        types, start = self.token_types, self.token_index\n        localctx = {found[1]}()\n"
    return f"{start}{body}        localctx.start = start\n        localctx.stop = self.token_index\n"


def _context(found: re.Match[str]) -> str:
    """Return a context's class, in which a label that is not set takes no time."""
    labels = [f"        {name} = None\n" for name in re.findall(r"self\.(?!_|s\d)(\w+) = None", found[2])]
    lists = [f"            self.{name} = []\n" for name in re.findall(r"self\.(\w+) = list", found[2])]
    return found[1] + ("".join([*labels, "        def __init__(self):\n" * bool(lists), *lists]) or "        pass\n")


def _token_set(found: re.Match[str]) -> str:
    """Return a test of bit masks as the look-up in a set that it stands for."""
    test = compile(found[2], "", "eval")
    taken = {kind for kind in _TOKEN_TYPES if eval(test, {"_la": kind})}
    if _TOKEN_TYPES[-1] in taken:
        return f"{found[1]}_la not in {{{str(sorted({*_TOKEN_TYPES} - taken))[1:-1]}}}:"
    return f"{found[1]}_la in {{{str(sorted(taken))[1:-1]}}}:"


if __name__ == "__main__":
    sys.stdout.write(streamlined(sys.stdin.read()))
