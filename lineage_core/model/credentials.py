"""Removes credentials from SQL, URIs, audit records and error messages.

SQL may sit inside any number of JSON strings. Only what is between a secret's quotes changes, so a redacted record
is still valid JSON and valid SQL, and can be played again. Every look-ahead is bounded, which keeps the time linear.
"""

import re

from lineage_core.model.secret_arguments import MASK, TYPOGRAPHIC_DOUBLE, TYPOGRAPHIC_SINGLE, without_secret_arguments

__all__ = ["MASK", "redact"]

_FLAGS = re.IGNORECASE | re.ASCII | re.DOTALL
_SINGLE = rf"(?:{TYPOGRAPHIC_SINGLE}|\\{{1,16}}+u(?:201[89ab]|ff07))"
_DOUBLE = rf"(?:{TYPOGRAPHIC_DOUBLE}|\\{{1,16}}+u(?:201[c-f]|00[ab]b|ff02))"
_QUOTE = rf"""(?:\\{{0,15}}+["']|\\{{1,16}}+u002[27]|{_SINGLE}|{_DOUBLE})"""
_EQUALS = r"(?:=|\\{1,16}+u003d)"
_GAP = r"(?:\s++|\\{1,16}+[nrt]|/\*.{0,200}?\*/|--.{0,200}?(?:\n|\\n)){0,200}+"
_NAME = (
    r"(?:pass(?:word|wd|phrase)|pwd|secret(?!ar)|token(?!iz)|credential|keytab|jaas|signature|authorization"
    r"|(?:access|account|api|private|shared|encryption|master|sse|sse.c)[._-]?key|key[._]pem|user[._]info"
    r"|(?<![a-z])(?:sas|sig)(?![a-z]))[\w.-]{0,128}+"
)
# Each pattern below needs one of these. Looking for them first keeps text without secrets cheap.
_SIGNS = (
    *("pass", "pwd", "secret", "token", "credential", "key", "jaas", "sig", "sas"),
    *("authorization", "bearer", "identified", "user.info", "user_info"),
)

_BEFORE_SECRET = re.compile(
    rf"""
      identified{_GAP}(?:with{_GAP}[^\s\\]{{1,64}}+{_GAP})?(?:by|as){_GAP}(?:password{_GAP})?(?={_QUOTE})
    | password{_GAP}for\s[^=;]{{1,200}}?{_EQUALS}{_GAP}(?={_QUOTE})
    | (?P<name>{_NAME})(?:{_QUOTE}{_GAP}:|(?:{_QUOTE}|`)?{_GAP}{_EQUALS}){_GAP}
    """,
    _FLAGS | re.VERBOSE,
)
_OPENING = re.compile(_QUOTE)
_TYPOGRAPHIC = re.compile(f"(?P<single>{_SINGLE})|{_DOUBLE}")
_CLOSING_SINGLE = re.compile(f"{_SINGLE}(?![A-Za-z0-9])")  # otherwise it is an apostrophe
_CLOSING_DOUBLE = re.compile(_DOUBLE)
_LONGEST_NAME = 200
_ANY_QUOTE = re.compile(r"""(?<!\\)(\\*+)(["']|(?<=\\)u002[27])""")
_AFTER_VALUE = re.compile(rf"{_GAP}(?:,{_GAP}{_QUOTE}|\)(?!\w)|;|\|Digest=|\Z)", _FLAGS)
_AFTER_OPERAND = re.compile(r"[\s,);|]|\\+[nrt]|\Z")
_BARE_VALUE = re.compile(r"""(?:[^\s&;"'\\|]|\|(?!Digest=))++""")
_PARAMETER_START = re.compile(r"(?:[?&;]|\\u0026|\b(?:sasl|ssl|aws|azure|gcp|fs)\.)[\w.-]*\Z", _FLAGS)
_OPEN_COMMENT = re.compile(r"""(?:(?P<block>/\*)\s(?:(?!\*/)[^"'])*+|--\ [^"'\n\\]*+)\Z""")
_BLOCK_END = re.compile(r"(?:\s|\\++n)\*/")
_LINE_END = re.compile(r"\n|\\++n")
_SQL_WORD = re.compile(r"(?:\b|(?<=\\[nt]))(?:select|update|delete|load)\b", _FLAGS)

# In abfs:// and wasb://, what stands before the @ is a container.
_USER_INFO = re.compile(
    r"""(:(?:\\*+/){2})(?:[^\s/:"']{0,256}+:[^\s"']{0,512}"""
    r"""|(?<!abfs://)(?<!abfss://)(?<!wasb://)(?<!wasbs://)[^\s/:@"']{1,512}+)@""",
    _FLAGS,
)
# A password can start with digits and a slash. They are a port only in Hadoop's schemes, or before parameters.
_HOST_AND_PORT = re.compile(
    r"(?:(?<=hdfs)|(?<=viewfs)|(?<=alluxio)|(?=[^@]*?[?;][^@]*=)):(?:\\*+/){2}[^:]*+:\d{1,5}\\*+/", _FLAGS
)
_ORACLE_USER_INFO = re.compile(r"""(jdbc:oracle:\w{1,8}:)[^\s"'@]{1,256}+@""", _FLAGS)
_HTTP_CREDENTIALS = re.compile(r"(authorization: ?(?:basic|bearer) |bearer (?=[\w.~+/-]{16}))[\w.~+/=-]++", _FLAGS)
_PRIVATE_KEY = re.compile(r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----)(?:[\w\s+/=]|\\++[nr/])++")


def redact(text: str) -> str:
    """The text with each credential replaced by `***`. A secret whose closing quote is missing runs to the end."""
    lower = text.lower()
    has_sign = any(sign in lower for sign in _SIGNS)
    if "crypt" in lower or "password" in lower:
        text = without_secret_arguments(text)
    if has_sign:
        text = _without_named_secrets(text)
    if "@" in text:
        text = _ORACLE_USER_INFO.sub(rf"\1{MASK}@", _USER_INFO.sub(_without_user_info, text))
    return _PRIVATE_KEY.sub(rf"\1{MASK}", _HTTP_CREDENTIALS.sub(rf"\1{MASK}", text)) if has_sign else text


def _without_user_info(found: re.Match[str]) -> str:
    return found[0] if _HOST_AND_PORT.match(found.string, *found.span()) else f"{found[1]}{MASK}@"


def _without_named_secrets(text: str) -> str:
    is_sql = _SQL_WORD.search(text) is not None
    kept: list[str] = []
    copied = position = 0
    while lead := _BEFORE_SECRET.search(text, position):
        position = lead.end()
        if span := _secret_after(lead, is_sql):
            if span[0] > copied:
                kept += [text[copied : span[0]], MASK]
            copied = max(copied, span[1])
            # If its partner was typed as a plain quote, a typographic one runs on over the next secret's name.
            position = max(position, span[1] - _LONGEST_NAME) if _TYPOGRAPHIC.match(text, position) else copied
    return "".join(kept) + text[copied:]


def _secret_after(lead: re.Match[str], is_sql: bool) -> tuple[int, int] | None:
    text, start = lead.string, lead.end()
    is_tight = lead["name"] is not None and text[lead.end("name") : start].lstrip("\\") in ("=", "u003d")
    before = _PARAMETER_START.search(text, max(0, lead.start() - 64), lead.start()) if is_tight else None
    if opening := _OPENING.match(text, start):
        # In `concat('?token=', a)` the quote ends a string.
        if (before and before[0][0] in "?&") or _ends_a_string(lead, opening[0]):
            return None
        return opening.end(), _within_comment(lead, opening.end(), _closing_quote(text, opening))
    # In SQL, `a.token=b.token` is a join.
    if is_tight and (before or not is_sql) and (value := _BARE_VALUE.match(text, start)):
        return value.span()
    return None


def _within_comment(lead: re.Match[str], start: int, end: int) -> int:
    """Return where a secret ends. A quote that a comment leaves open must not take the SQL after the comment."""
    comment = _OPEN_COMMENT.search(lead.string, max(0, lead.start() - _LONGEST_NAME), lead.start())
    closing = comment and (_BLOCK_END if comment["block"] else _LINE_END).search(lead.string, start, end)
    return closing.start() if closing else end


def _ends_a_string(lead: re.Match[str], quote: str) -> bool:
    """Return whether the quote closes a string that ends in the name, as in `split_part(url, 'token=', 2)`."""
    text = lead.string
    if lead["name"] is None or quote[-1] in lead[0] or not _AFTER_OPERAND.match(text, lead.end() + len(quote)):
        return False
    start = text.rfind(quote, max(0, lead.start() - 200), lead.start())
    return start > 0 and text[start - 1] in "(,= \t\n" and "," not in text[start : lead.start()]


def _closing_quote(text: str, opening: re.Match[str]) -> int:
    """Find the closing quote. Each level of JSON doubles the backslashes, which the opening one shows."""
    if typographic := _TYPOGRAPHIC.fullmatch(opening[0]):
        closing = (_CLOSING_SINGLE if typographic["single"] else _CLOSING_DOUBLE).search(text, opening.end())
        return closing.start() if closing else len(text)
    mark = opening[0].lstrip("\\")
    depth = len(opening[0]) - len(mark)
    position = opening.end()
    while quote := _ANY_QUOTE.search(text, position):
        position = quote.end()
        if quote[2] != mark:
            continue
        extra = len(quote[1]) - depth
        if extra < 0:  # the JSON string around the secret has ended
            return quote.start()
        if extra % (2 * (depth + 1)):  # escaped
            continue
        if extra and mark != '"':
            # JSON leaves a single quote alone, so its depth is unknown and what follows the quotes has to decide.
            while text.startswith(opening[0], position):
                position += len(opening[0])
            if _AFTER_VALUE.match(text, position):
                return position - len(opening[0])
        elif text.startswith(opening[0], position):  # doubled
            position += len(opening[0])
        else:
            return position - len(opening[0])
    return len(text)
