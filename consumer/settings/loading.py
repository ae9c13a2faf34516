"""Settings from flags, the environment and a TOML file, in that order."""

import functools
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from difflib import get_close_matches
from math import inf
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

import click
from charset_normalizer import from_bytes
from pydantic import SecretStr, ValidationError
from pydantic.fields import FieldInfo

from consumer.errors import UserError
from consumer.settings import Settings
from consumer.settings.fields import Group

_PREFIX = "LINEAGE_"
_CONFIG_VARIABLE = "LINEAGE_CONFIG"
_PROPERTIES = "kafka_properties"
_PROPERTY_PREFIX = "LINEAGE_KAFKA_PROPERTY_"
_METAVARS = {int: "N", float: "N", Path: "PATH", SecretStr: "SECRET"}

# Kubernetes describes every Service in each pod's environment, and a Service may well be called lineage-something.
_SERVICE_LINK = re.compile(
    r"\w+_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT_\d+_(TCP|UDP|SCTP)(_PROTO|_PORT|_ADDR)?)=.*|\w+_PORT=(tcp|udp|sctp)://.*"
)


class _Given(NamedTuple):
    name: str
    value: Any
    source: str
    """What the user called it, for messages."""


def variable_of(name: str) -> str:
    return f"{_PROPERTY_PREFIX}<NAME>" if name == _PROPERTIES else _PREFIX + name.upper()


def flag_of(name: str) -> str:
    return "--kafka-property" if name == _PROPERTIES else "--" + name.replace("_", "-")


def default_of(field: FieldInfo) -> str:
    """Return a setting's default as the user would type it, or nothing if it has none."""
    default = field.get_default(call_default_factory=True)
    if isinstance(default, tuple):
        return ",".join(map(str, default))
    return "" if default is None or default == {} else _as_text(default)


def with_settings(*groups: type[Group], also: Iterable[str] = ()) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Give a command the flags of these groups and of `also`, and `--config`. Pass it the `Settings` first."""
    fields = {name: field for group in groups for name, field in group.model_fields.items()}
    fields |= {name: Settings.model_fields[name] for name in also}

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def command(*arguments: Any, config: Path | None, **options: Any) -> Any:
            flags = {name: options.pop(name) for name in fields}
            return function(load_settings(flags, os.environ, config), *arguments, **options)

        for name, field in reversed(fields.items()):
            _option(name, field)(command)
        help_text = f"A TOML file of settings. Each flag below is also a key there, and a {_PREFIX}* variable."
        return click.option("--config", type=Path, metavar="PATH", help=help_text)(command)

    return decorate


def load_settings(flags: Mapping[str, Any], environment: Mapping[str, str], config: Path | None = None) -> Settings:
    """Merge the file, the environment and the flags. A UserError names a setting as given, and never its value."""
    if config is None and environment.get(_CONFIG_VARIABLE):
        config = Path(environment[_CONFIG_VARIABLE])
    chosen = _by_precedence(_from_file(config) if config else (), _from_environment(environment), _from_flags(flags))
    try:
        return Settings.model_validate({name: given.value for name, given in chosen.items()})
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            message = fault["msg"].removeprefix("Value error, ")
            if fault["loc"]:
                name = str(fault["loc"][0])
                message = f"{chosen[name].source if name in chosen else variable_of(name)}: {message}"
            faults.append(message)
        raise UserError("; ".join(faults)) from None


def _by_precedence(*layers: Iterable[_Given]) -> dict[str, _Given]:
    chosen: dict[str, _Given] = {}
    for layer in map(list, layers):
        for given in layer:
            chosen.pop(f"{given.name}_file", None)  # a password beats a password file from a weaker source
        for given in layer:
            if given.name == _PROPERTIES and _PROPERTIES in chosen:
                given = given._replace(value=chosen[_PROPERTIES].value | given.value)
            chosen[given.name] = given
    return chosen


def _option(name: str, field: FieldInfo) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Flags carry plain text, so that values from every source are checked in one place."""
    flag, default = flag_of(name), default_of(field)
    text = " ".join((field.description or "").split()) + (f"  [default: {default}]" if default else "")
    if name == _PROPERTIES:
        return click.option(flag, name, multiple=True, metavar="NAME=VALUE", help=text)
    if field.annotation is bool:
        return click.option(f"{flag}/--no-{flag[2:]}", name, default=None, help=text)
    return click.option(flag, name, metavar=_metavar(field.annotation), help=text)


def _metavar(annotation: Any) -> str:
    if get_origin(annotation) is Literal:
        return "|".join(map(str, get_args(annotation)))
    if get_origin(annotation) is tuple:
        return "A,B"
    return next((_METAVARS[kind] for kind in (annotation, *get_args(annotation)) if kind in _METAVARS), "TEXT")


def _from_flags(flags: Mapping[str, Any]) -> Iterator[_Given]:
    for name, value in flags.items():
        if name == _PROPERTIES:
            for pair in value:
                key, equals, text = pair.partition("=")
                if not (key and equals):
                    raise UserError(f"{flag_of(name)} takes NAME=VALUE, such as security.protocol=SASL_SSL")
                yield _Given(name, {key.strip(): text}, flag_of(name))
        elif value is not None:
            yield _Given(name, value, flag_of(name))


def _from_environment(environment: Mapping[str, str]) -> Iterator[_Given]:
    names = {variable_of(name): name for name in Settings.model_fields}
    for variable, value in environment.items():
        if not variable.startswith(_PREFIX) or variable == _CONFIG_VARIABLE:
            continue
        if _SERVICE_LINK.fullmatch(f"{variable}={value}"):
            continue
        if variable.startswith(_PROPERTY_PREFIX):
            if value:
                key = variable.removeprefix(_PROPERTY_PREFIX).lower().replace("_", ".")
                yield _Given(_PROPERTIES, {key: value}, f"{_PROPERTY_PREFIX}*")
        elif variable not in names:
            raise _unknown(variable, variable.removeprefix(_PREFIX), variable_of, "config")
        # Compose and Helm write an empty value for one that is not set; only a list can mean it.
        elif value or get_origin(Settings.model_fields[names[variable]].annotation) is tuple:
            yield _Given(names[variable], value, variable)


def _from_file(path: Path) -> Iterator[_Given]:
    try:
        text = from_bytes(path.read_bytes(), cp_isolation=["utf_8", "utf_16"], threshold=inf).best()
        if text is None:
            raise UserError(f"the settings file {path} is not UTF-8; save it as UTF-8")
        document = tomllib.loads(str(text))
    except OSError as error:
        raise UserError(f"cannot read the settings file {path}: {error.strerror}") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"the settings file {path} is not valid TOML: {error}") from None
    for name, value in _flattened(document, "_"):
        source = f"{name} in {path}"
        if name not in Settings.model_fields:
            raise _unknown(source, name, str)
        if name == _PROPERTIES:
            if not isinstance(value, dict):
                raise UserError(f"{source} must be a table, such as [{name}]")
            value = {key: _as_text(item) for key, item in _flattened(value, ".")}
        yield _Given(name, value, source)


def _flattened(table: Mapping[str, Any], joint: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """`uri` under `[neo4j]` is `neo4j_uri`."""
    for key, value in table.items():
        if isinstance(value, dict) and prefix + key not in Settings.model_fields:
            yield from _flattened(value, joint, prefix + key + joint)
        else:
            yield prefix + key, value


def _as_text(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _unknown(source: str, name: str, spell: Callable[[str], str], *more_names: str) -> UserError:
    name = name.lower().removeprefix(_PREFIX.lower())
    near = get_close_matches(name, [*Settings.model_fields, *more_names], n=1)
    advice = f"did you mean {spell(near[0])}?" if near else "see a command's --help for the settings"
    return UserError(f"{source} is not a setting; {advice}")
