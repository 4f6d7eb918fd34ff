"""Every failure, in the shape that OpenAI's clients expect."""

import json
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ..errors import RepliqueError


class Problem(HTTPException):
    def __init__(
        self, status: int, message: str, param: str | None = None, code: str | None = None
    ) -> None:
        super().__init__(status, message, {"Retry-After": "1"} if status == 503 else None)
        self.param, self.code = param, code


class Error(BaseModel):
    message: str
    type: str
    param: str | None
    code: str | None


class Failure(BaseModel):
    error: Error


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Failure, "description": "The request is at fault."},
    503: {"model": Failure, "description": "The queue is full."},
}


def response(problem: HTTPException) -> Response:
    error = {
        "message": problem.detail,
        "type": "server_error" if problem.status_code >= 500 else "invalid_request_error",
        "param": getattr(problem, "param", None),
        "code": getattr(problem, "code", None),
    }
    body = json.dumps({"error": error})  # in ASCII, since it may quote half a character
    return Response(body, problem.status_code, problem.headers, "application/json")


def handle_all(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, problem: HTTPException) -> Response:
        if problem.status_code in (404, 405) and not isinstance(problem, Problem):
            asked = f"{request.method} {request.url.path[:100]}"
            problem.detail = f"This server has no {asked}. /docs lists what it has."
        return response(problem)

    @app.exception_handler(RepliqueError)
    async def bad(request: Request, error: RepliqueError) -> Response:
        return response(Problem(400, str(error)))

    @app.exception_handler(OSError)
    async def failed(request: Request, error: OSError) -> Response:
        return response(Problem(500, f"The server cannot use its files: {error.strerror}."))

    @app.exception_handler(ClientDisconnect)
    async def gone(request: Request, error: ClientDisconnect) -> Response:
        return response(Problem(400, "The client hung up."))

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        if first["loc"][-1] == "str" and error.errors()[1:]:  # no text, so see it as a list
            first = error.errors()[1]
        place = ".".join(str(x) for x in first["loc"][1:] if "[" not in str(x))[:200]
        if first["type"] == "json_invalid" or not place:
            advice = "The body must be a JSON object, sent as Content-Type: application/json."
            return response(Problem(400, advice))
        return response(Problem(400, f"{place}: {first['msg']}.", place))
