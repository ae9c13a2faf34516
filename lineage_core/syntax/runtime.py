"""Runs the generated parser in SLL mode. For speed it has no parse tree, listeners or error recovery.

A token is just its index. A rule's context has `start`, `stop` (one past its last token) and its labels.
"""

from typing import Any, ClassVar

from antlr4 import Token
from antlr4.atn.ParserATNSimulator import ParserATNSimulator
from antlr4.atn.PredictionMode import PredictionMode
from antlr4.dfa.DFA import DFA
from antlr4.error.Errors import RecognitionException
from antlr4.PredictionContext import PredictionContextCache

from lineage_core.syntax.errors import Malformed
from lineage_core.syntax.generated.SqlParser import SqlParser

Context = Any
"""The generated classes have no types."""

MAX_PREDICTION_STATES = 20_000


class _Stream:
    def __init__(self, types: list[int], index: int) -> None:
        self.types = types
        self.index = index

    def LA(self, ahead: int) -> int:
        return self.types[self.index + ahead - 1]

    def LT(self, ahead: int) -> int:
        return self.index + ahead - 1 if ahead > 0 else self.index + ahead

    def get(self, index: int) -> int:
        return index

    def consume(self) -> None:
        self.index += 1

    def seek(self, index: int) -> None:
        self.index = index

    def mark(self) -> int:
        return 0

    def release(self, marker: int) -> None:
        pass


class _Parser(SqlParser):  # type: ignore[misc]
    """What the rules need once `grammar/streamline.py` has rewritten them. No rule's name has an underscore."""

    state = -1  # the runtime's errors ask for it
    known_choices: ClassVar[list[dict[int, int]]] = [{} for _ in SqlParser.atn.decisionToState]
    """For each decision, the alternatives that the next token alone has been found to settle."""

    def __init__(self, types: list[int]) -> None:
        self.token_types = [*types, Token.EOF, Token.EOF, Token.EOF]
        self.token_index = 0

    def next_choice(self, decision: int) -> int:
        """Walk the cached decisions directly, and leave anything new to the runtime."""
        state, types, index = _decisions[decision].s0, self.token_types, self.token_index
        while state is not None and state.edges is not None:
            state = state.edges[types[index] + 1]
            if state is not None and state.isAcceptState:
                if index == self.token_index:
                    self.known_choices[decision][types[index]] = state.prediction
                return state.prediction  # type: ignore[no-any-return]
            index += 1
        return self._learn(decision)

    def _learn(self, decision: int) -> int:
        # Odd statements can teach the predictor new states without end.
        if prediction_states() > MAX_PREDICTION_STATES:
            _decisions[:] = _no_decisions()
        self._ctx = None  # SLL never looks at the calling rules
        simulator = ParserATNSimulator(self, self.atn, _decisions, PredictionContextCache())
        simulator.predictionMode = PredictionMode.SLL
        try:
            return int(simulator.adaptivePredict(_Stream(self.token_types, self.token_index), decision, None))
        except RecognitionException as error:
            raise Malformed(error.offendingToken) from None

    def getCurrentToken(self) -> int:
        return self.token_index


def _no_decisions() -> list[Any]:
    return [DFA(state, number) for number, state in enumerate(SqlParser.atn.decisionToState)]


_decisions = _no_decisions()


def run(rule: str, types: list[int]) -> Context:
    """Parse the tokens by one rule of the grammar. Raises Malformed."""
    return getattr(_Parser(types), rule)()


def prediction_states() -> int:
    return sum(len(decision.states) for decision in _decisions)
