"""What every request must pass: from which site it comes, with what key, and how large it is."""

import hmac
import ipaddress
import re
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .access import locked
from .problems import Problem, response

MB = 1 << 20
LARGEST_BODY, LARGEST_UPLOAD = 1 * MB, 4096 * MB
UPLOAD_PATH = "/api/uploads"
_PUBLIC = re.compile(r"/(|docs|openapi\.json|page/.*|api/health)")  # none tells of a model
_POLICY = b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@dataclass(frozen=True)
class Policy:
    key: str
    always: bool  # the key is needed for the starter too, and whatever the account
    origins: frozenset[str] = frozenset()  # the sites that may chat without it


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, policy: Policy) -> None:
        self.app, self.policy = app, policy
        self.across_sites = CORSMiddleware(
            self.checked, ["*"], ["*"], ["*"], allow_private_network=True
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        # A preflight cannot hold the key. It can only announce one, which is checked when it comes.
        announced = headers.get("access-control-request-headers", "").lower()
        invited = "origin" in headers and (
            headers["origin"] in self.policy.origins
            or "authorization" in headers
            or "authorization" in announced
        )
        await (self.across_sites if invited else self.checked)(scope, receive, send)

    async def checked(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers, received = Headers(scope=scope), 0
        limit = LARGEST_UPLOAD if scope["path"] == UPLOAD_PATH else LARGEST_BODY

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise _too_large(limit)
            return message

        async def stamped(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        public = bool(_PUBLIC.fullmatch(scope["path"]))
        given = headers.get("authorization", "").partition(" ")[2].strip().encode("latin-1")
        has_key = hmac.compare_digest(given, self.policy.key.encode())
        is_foreign = _is_foreign(headers, public)
        scope["state"] |= {"has_key": has_key, "is_foreign": is_foreign}
        problem = None if has_key else self._stranger(headers, public, is_foreign)
        if not problem and int(headers.get("content-length", 0)) > limit:
            problem = _too_large(limit)
        await (response(problem) if problem else self.app)(scope, counted, stamped)

    def _stranger(self, headers: Headers, public: bool, is_foreign: bool) -> Problem | None:
        """Say why a request without the key is refused, if it is."""
        if is_foreign and headers.get("origin") not in self.policy.origins:
            if "authorization" in headers:
                return locked()
            return Problem(403, "Another site needs this server's key, or its --allow-origin.")
        if self.policy.always:
            return None if public else locked()
        # Another site can point its own name at 127.0.0.1, but it cannot know the key.
        if not is_loopback(re.sub(r":\d+$", "", headers.get("host", ""))):
            return Problem(403, "Without its key, this server answers only as localhost.")
        return None


def _is_foreign(headers: Headers, public: bool) -> bool:
    host = headers.get("host", "")
    linked = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    own = None, f"http://{host}", f"https://{host}"
    return headers.get("origin") not in own or (linked and not public)


def _too_large(limit: int) -> Problem:
    return Problem(413, f"The request is over the limit of {limit // MB:,} MB. Send less.")
