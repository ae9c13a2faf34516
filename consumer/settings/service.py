"""How the long-running commands behave and report."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, NonNegativeFloat, PositiveFloat

from consumer.settings.fields import CommaList, Group

_ANY_CASE = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)


class ServiceSettings(Group):
    metrics_address: str = "127.0.0.1"
    """The address that `/metrics`, `/healthz` and `/readyz` are served on; `0.0.0.0` for all."""
    metrics_port: int = Field(9464, ge=0, le=65535)
    """Their port; 0 takes any free one."""
    metrics_tables: CommaList = Field((), max_length=200)
    """Up to 200 tables, as `database.table` or a whole id, that get a gauge of when they were last written."""
    log_format: Annotated[Literal["text", "json"], _ANY_CASE] = "text"
    """How logs are written to standard error."""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], _ANY_CASE] = "info"
    """The least important logs to write. `debug` adds librdkafka's own."""
    merge_wait_seconds: NonNegativeFloat = 3
    """How long a record waits for an earlier one to arrive on a partition that is caught up."""
    analysis_seconds: PositiveFloat = 20
    """The CPU time after which a statement is given up as `too_large`."""
    max_dead_letter_share: float = Field(0.95, gt=0, le=1)
    """`run` stops when more than this share of recent records cannot be decoded or stored; 1 never stops."""
