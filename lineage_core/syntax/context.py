"""The base of the generated parser's contexts. The runtime's own takes a sixth of a parse just to be made."""


class RuleContext:
    start: int
    stop: int
    """Its first token, and the one after its last."""
