"""Mangles the statements of the case files and analyses them. For a long run:

python -m tests.lineage_core.syntax.fuzzing SECONDS [SEED]
"""

import faulthandler
import random
import re
import sys
import time
from pathlib import Path

from lineage_core import analyze
from lineage_core.syntax.script import split

SCRIPTS = [path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.parent.glob("*/cases/*.sql"))]
STATEMENTS = [re.sub(r"(?m)^-- .*\n", "", raw.text).strip() for script in SCRIPTS for raw in split(script)]
SETUP = "CREATE TABLE s (a INT, b INT, c INT); CREATE TABLE t (x INT, y INT); CREATE TABLE r (p INT, q INT);"

_WORD = re.compile(r"\s*(?:'[^']*'|\w+|.)", re.DOTALL)
_WORDS = sorted({word for statement in STATEMENTS for word in _WORD.findall(statement)})
_ODD = [*"'\"`\\;()[]{}.,*?@$\0\1\2\u3000\ud800é", "/*", "*/", "--", "\n", "***", "...", "1e999", "9" * 5000, "''"]


def mangled(rng):
    words = _WORD.findall(rng.choice(STATEMENTS))
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        start = rng.randrange(len(words) + 1)
        stop = start + rng.choice([0, 1, 1, 1, 2, 6])
        other = _WORD.findall(rng.choice(STATEMENTS))
        borrowed = rng.randrange(len(other) + 1)
        words[start:stop] = rng.choice(
            [[], [rng.choice(_WORDS)], [" ", rng.choice(_ODD)], words[start:stop] * 2, other[borrowed : borrowed + 9]]
        )
    text = "".join(words)
    return text[: rng.randrange(len(text) + 1)] if rng.random() < 0.1 else text


def run_once(rng):
    script = SETUP + ";".join(mangled(rng) for _ in range(3))
    try:
        return analyze(script).to_dict()
    except Exception as error:
        raise AssertionError(f"raised on {script!r}") from error


def main(seconds, seed=0):
    rng, end, scripts = random.Random(seed), time.monotonic() + seconds, 0
    while time.monotonic() < end:
        faulthandler.dump_traceback_later(60, exit=True)
        run_once(rng)
        scripts += 1
    faulthandler.cancel_dump_traceback_later()
    print(f"{3 * scripts:,} statements, no crash and no hang")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
