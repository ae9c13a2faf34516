"""Bytes to text, when nothing names the encoding."""

import codecs

REPLACEMENT = "\ufffd"


def wide_encoding(start: bytes) -> str | None:
    """UTF-16 or UTF-32, known by a byte order mark or by the zeros in two ASCII characters."""
    if start.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if len(start) < 4 or 0 not in start[:2]:
        return None
    return {(True, False, True, False): "utf-16-le", (False, True, False, True): "utf-16-be"}.get(
        (bool(start[0]), bool(start[1]), bool(start[2]), bool(start[3]))
    )


def to_text(data: bytes) -> str:
    """UTF-8, else GBK where that reads as ordinary Chinese, else UTF-8 with the bad bytes replaced."""
    try:
        return data.decode()
    except UnicodeDecodeError:
        damaged = data.decode(errors="replace")
    if 2 * damaged.count(REPLACEMENT) <= _count_not_ascii(damaged) - 1:
        return damaged
    chinese = data.decode("gb18030", errors="replace")
    # Most pairs of bytes are some GBK character, but text in another encoding seldom hits the common ones.
    common = len(chinese.encode("gb2312", errors="ignore").decode("gb2312")) - len(chinese.encode("ascii", "ignore"))
    return chinese if REPLACEMENT not in chinese[:-1] and 2 * common >= _count_not_ascii(chinese) else damaged


def _count_not_ascii(text: str) -> int:
    return len(text) - len(text.encode("ascii", errors="ignore"))
