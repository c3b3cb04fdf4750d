"""Keeps other sites' pages from using the server through a visitor's browser."""

import dataclasses
import ipaddress
from urllib.parse import urlsplit

from starlette.datastructures import Headers

from emotion_tf.errors import EmotionError


@dataclasses.dataclass(frozen=True)
class Visitors:
    """`hosts` and `origins` are allowed beside the server's own, and `*` allows any.

    A page on another site shows in `Origin`. One that has pointed its own name at this machine shows in `Host` alone.
    """

    hosts: frozenset[str] = frozenset()
    origins: frozenset[str] = frozenset()

    @classmethod
    def of(cls, address: str, hosts: list[str], origins: list[str]) -> "Visitors":
        """A server that listens beyond loopback cannot know its own names, so it takes any unless they are given."""
        names, sites = set(map(_host_name, hosts)), {origin.lower().removesuffix("/") for origin in origins}
        if "" in names:
            raise EmotionError(f"expected names such as emotion.example.org in --allow_hosts; got {','.join(hosts)}")
        for site in sites - {"*"}:
            scheme, _, host = site.partition("://")
            if not (scheme and _host_name(host)):
                raise EmotionError(f"expected sites such as https://example.org in --allow_origins; got {site}")
        return cls(frozenset(names or (() if _is_loopback(address) else ("*",))), frozenset(sites))

    def refusal(self, headers: Headers) -> str | None:
        host, origin = headers.get("host", "localhost").lower(), headers.get("origin", "").lower()
        if not (_is_loopback(name := _host_name(host)) or self.hosts & {name, "*"}):
            return f"this server does not answer to the name {host!r:.100}: --allow_hosts admits it"
        if origin and origin.partition("://")[2] != host and not self.origins & {origin, "*"}:
            return f"this server does not answer pages from {origin!r:.100}: --allow_origins admits them"
        return None


def _host_name(host: str) -> str:
    """Without its port. Empty for anything more than a name and a port."""
    try:
        parts = urlsplit(f"//{host}")
    except ValueError:
        return ""
    return (parts.hostname or "") if parts.netloc == host and "@" not in host else ""


def _is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"
