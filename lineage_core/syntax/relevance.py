"""Which statements go to the parser, judged by a template's first words."""

import re

from lineage_core.syntax.script import UNCLOSED, WORD_PART

_END = f"(?![{WORD_PART}])"
_SPACE = r"[ \t\r\n\u3000]"
_FLAGS = re.VERBOSE | re.IGNORECASE | re.DOTALL | re.ASCII

_DEFINITION = re.compile(
    rf"""{_SPACE}*+ (?:
        (?:create|alter|drop) \s+ (?:or\s+replace\s+)? (?:(?:temporary|external)\s+)?
        (?:table|view|materialized|pipe|routine|dictionary)
      | (?:alter|drop|recover) \s+ (?:database|schema) | drop \s+ task | recover \s+ table
      | refresh \s+ materialized | stop \s+ routine | truncate \s+ table
    ){_END}""",
    _FLAGS,
)
_HARMLESS = re.compile(
    rf"""{_SPACE}*+ (?:
        (?:create|alter|drop) \s+ (?:or\s+replace\s+)? (?:(?:all|global|external|aggregate|full|sample|table)\s+)*
        (?:analyze|backend|baseline|catalog|cngroup|context|database|datacache|file|function|group|index|load|masking
          |multiple|plan|prepare|repository|resource|role|row|schema|security|snapshot|stats|storage|system|task|user
          |warehouse|cluster|sql|histogram|policy|tablet|broker|plugin|statistics)
      | add|admin|analyze|backup|begin|cache|call|cancel|clean|clear|commit|deallocate|desc|describe|disable|enable
      | execute|explain|grant|help|install|kill|lock|pause|prepare|recover|refresh|restore|resume|revoke|rollback
      | show|start|stop|suspend|sync|trace|translate|uninstall|unlock|truncate\s+plan
      | delete \s+ (?:sqlblacklist|sql|backend|compute)
      | alter \s+ pipe
    ){_END}""",
    _FLAGS,
)
_NOT_A_DEFINITION = re.compile(
    rf"{_SPACE}*+ (?: alter\s+pipe | (?:create|drop)\s+(?:or\s+replace\s+)?(?:global\s+)?table\s+function ){_END}",
    _FLAGS,
)
_SET = re.compile(rf"{_SPACE}*+ set{_END}", _FLAGS)
_SESSION_STATE = re.compile(r"^\s*+set\s+catalog\b | \b(?:dynamic_overwrite|catalog)`?\s*+=", _FLAGS)
_QUERY = re.compile(rf"(?:{_SPACE}|\()*+ (?:select|with){_END}", _FLAGS)
_LOST_SEMICOLON = re.compile(
    r"""\s*+ (?!explain|desc|prepare|grant|revoke|translate) \w++ .*?
        \n [ \t]*+ (?: insert\s+(?:into|overwrite) | (?:create|alter|drop)\s+(?:table|view|materialized|or) )\b""",
    _FLAGS,
)
_WRITING_WORD = re.compile(r"\b(?:outfile|update|delete|insert)\b", _FLAGS)


def is_harmless(template: str, *, succeeded: bool) -> bool:
    """Whether it cannot affect lineage. A query that is not known to have `succeeded` is parsed for its errors."""
    if not succeeded and (template.endswith(UNCLOSED) or _LOST_SEMICOLON.match(template)):
        return False
    if _DEFINITION.match(template):
        return bool(_NOT_A_DEFINITION.match(template))
    if _SET.match(template):
        return not _SESSION_STATE.search(template)
    if _QUERY.match(template):
        return succeeded and not _WRITING_WORD.search(template)
    return bool(_HARMLESS.match(template))
