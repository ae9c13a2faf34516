"""From the path in a statement to the name of a location, which stays the same from one run to the next."""

import re

_NEXT_URI = re.compile(r",\s*(?=[A-Za-z][\w+.-]*://)")
_URI = re.compile(r"(?P<scheme>[A-Za-z][\w+.-]*://)?(?P<rest>.*)", re.DOTALL)
_USER_AND_PASSWORD = re.compile(r"^[^/:@]*:.*@|^[^/]*@", re.DOTALL)
# A password can start with digits and a slash, so in HTTP they are a port only if no `@` follows in the path.
_HOST_AND_PORT = re.compile(
    r"(?:(?:\w*hdfs|viewfs|alluxio)://|https?://(?![^?]*@))[^/:@]*:[0-9]*(?:/|$)", re.IGNORECASE
)
_CONTAINER_AT_ACCOUNT = re.compile(r"(?:wasb|abfs)s?://[^/:@]*@[^/@]*(?:/|$)", re.IGNORECASE)
_QUERY = re.compile(r"\?[^/=?]*=.*", re.DOTALL)
_VARYING = re.compile(
    r"""(?<![0-9a-z]) (?: [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12} | [0-9a-f]{16,}+ ) (?![a-z])
      | (?<![0-9]) [0-9]{4,}+ (?:[-_:.T\ ][0-9]++(?![a-su-y]))* Z?(?<![a-y])
      | (?<![0-9a-z]) [0-9]++ (?![a-z])
    """,
    re.VERBOSE | re.IGNORECASE,
)
_NUMBERED_FILE = re.compile(r"(?<![0-9])[0-9]++(?=\.[A-Za-z])")
_STARS = re.compile(r"\*(?:[-_:.,]?\*)+")


def folded_uris(paths: str) -> list[str]:
    """FILES() takes several paths with commas between them."""
    return list(dict.fromkeys(_folded(path.strip()) for path in _NEXT_URI.split(paths)))


def _folded(uri: str) -> str:
    scheme, rest = next(_URI.finditer(uri)).groups("")
    if scheme and not _CONTAINER_AT_ACCOUNT.match(uri) and not _HOST_AND_PORT.match(uri):
        rest = _USER_AND_PASSWORD.sub("", rest)
    parts = _QUERY.sub("", rest).split("/")
    host = parts[:1] if scheme else []
    path = [_folded_part(part) for part in parts[len(host) :]]
    if path:
        stem, dot, extension = path[-1].partition(".")
        path[-1] = _NUMBERED_FILE.sub("*", stem + dot + extension[:1]) + extension[1:]
    return scheme.lower() + "/".join(host + path)


def _folded_part(part: str) -> str:
    """A short number joined to a word, as in `v2` or `table1`, tells one data set from another and stays."""
    key, equals, value = part.partition("=")
    if equals and value[:1].isdigit():
        return f"{key}=*"
    folded = _VARYING.sub("*", part)
    return part if folded == part else _STARS.sub("*", folded)
