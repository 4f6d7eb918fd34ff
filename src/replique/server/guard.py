"""What every request must pass: who sent it, with what key, and how large it is."""

import hmac
import ipaddress
import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from .problems import Problem, response

MB = 1 << 20
LARGEST_BODY, LARGEST_UPLOAD = 1 * MB, 4096 * MB
UPLOAD_PATH = "/api/lesson/export"
_PUBLIC = re.compile(r"/(|docs|openapi\.json|page/.*|api/health)")  # none tells of a model
_POLICY = b"default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_HEADERS = [
    (b"content-security-policy", _POLICY),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, key: str | None) -> None:
        self.app, self.key = app, key

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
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

        problem = self._stranger(headers, public=bool(_PUBLIC.fullmatch(scope["path"])))
        if not problem and int(headers.get("content-length", 0)) > limit:
            problem = _too_large(limit)
        await (response(problem) if problem else self.app)(scope, counted, stamped)

    def _stranger(self, headers: Headers, public: bool) -> Problem | None:
        host = headers.get("host", "")
        # Another site can point its own name at 127.0.0.1, but it cannot know a key.
        if not self.key and not is_loopback(re.sub(r":\d+$", "", host)):
            return Problem(403, "Without --key, this server answers only as localhost.")
        foreign = headers.get("origin", f"http://{host}") not in (
            f"http://{host}",
            f"https://{host}",
        )
        linked = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if foreign or (linked and not public):
            return Problem(403, "Other web sites may not use this server.")
        given = headers.get("authorization", "").partition(" ")[2].strip().encode("latin-1")
        if self.key and not public and not hmac.compare_digest(given, self.key.encode()):
            advice = "Send this server's key, as `Authorization: Bearer KEY`."
            return Problem(401, advice, code="invalid_api_key")
        return None


def _too_large(limit: int) -> Problem:
    return Problem(413, f"The request is over the limit of {limit // MB:,} MB. Send less.")
