"""Types that several groups of settings share."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, SecretStr

from consumer.errors import UserError


def _split_commas(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _without_credentials(address: str) -> str:
    if "@" in address:
        raise ValueError("it holds a user or password, which have settings of their own")
    return address


Address = Annotated[str, AfterValidator(_without_credentials)]
CommaList = Annotated[tuple[str, ...], BeforeValidator(_split_commas)]


class Group(BaseModel):
    """A field's docstring is its help text."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, hide_input_in_errors=True, defer_build=True
    )


def password_from(value: SecretStr | None, file: Path | None) -> str | None:
    if file is None:
        return value.get_secret_value() if value else None
    try:
        return file.read_text(encoding="utf-8-sig").rstrip("\r\n")
    except (OSError, UnicodeError) as error:
        reason = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise UserError(f"cannot read the password file {file}: {reason}") from None
