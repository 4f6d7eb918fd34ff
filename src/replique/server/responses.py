"""OpenAI's Responses API."""

import secrets
import time
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import fastapi
import msgspec
from pydantic import BaseModel, Field

from .bodies import Many
from .openai import MOST_MESSAGES, STREAMS, Limit, Message, Options, answer, turns_of, words
from .problems import Problem

# What `previous_response_id` can go on from. It is held in memory only.
KEPT_RESPONSES, KEPT_TURNS, KEPT_CHARACTERS = 1000, 20, 500

router = fastapi.APIRouter(prefix="/v1")


class ResponseRequest(Options):
    """Fields that are not listed, such as `instructions`, are accepted and have no effect."""

    input: str | Annotated[Many[Message], Field(max_length=MOST_MESSAGES)]
    max_output_tokens: Limit | None = None
    previous_response_id: str | None = None
    store: bool | None = Field(default=None, description="If false, it cannot be gone on from.")
    conversation: str | dict | None = Field(default=None, description="Refused.")


class OutputText(BaseModel):
    type: Literal["output_text"] = "output_text"
    text: str
    annotations: list[str] = []


class Output(BaseModel):
    id: str
    type: Literal["message"] = "message"
    role: Literal["assistant"] = "assistant"
    status: Literal["completed", "incomplete"]
    content: list[OutputText]


class ResponseUsage(BaseModel):
    input_tokens: int
    input_tokens_details: dict[str, int] = {"cached_tokens": 0, "cache_write_tokens": 0}
    output_tokens: int
    output_tokens_details: dict[str, int] = {"reasoning_tokens": 0}
    total_tokens: int


class Response(BaseModel):
    id: str
    object: Literal["response"] = "response"
    created_at: int
    model: str
    status: Literal["completed", "incomplete"]
    incomplete_details: dict[str, str] | None
    error: None = None
    output: list[Output]
    previous_response_id: str | None
    usage: ResponseUsage
    tools: list[str] = []
    tool_choice: Literal["none"] = "none"
    parallel_tool_calls: bool = False


@router.post("/responses", response_model=Response, responses=STREAMS)
async def respond(asked: ResponseRequest, request: fastapi.Request) -> Response | fastapi.Response:
    """Answer the input's last message. Those before it are the history."""
    if asked.conversation:
        advice = "This server keeps no conversations. Use `previous_response_id`."
        raise Problem(400, advice, "conversation")
    kept, previous = request.app.state.conversations, asked.previous_response_id
    if previous and previous not in kept:
        advice = "That response is no longer kept. Send the earlier turns in `input`."
        raise Problem(400, advice, "previous_response_id", "previous_response_not_found")
    said = [asked.input] if isinstance(asked.input, str) else turns_of(asked.input, "input")
    turns = [*kept.get(previous, ()), *said]
    done = await answer(request, asked, turns, 1, asked.max_output_tokens)

    ((text, cut),), name = done.replies, secrets.token_hex(16)
    status: Any = "incomplete" if cut else "completed"
    response = Response(
        id=f"resp_{name}",
        created_at=int(time.time()),
        model=done.model,
        status=status,
        incomplete_details={"reason": "max_output_tokens"} if cut else None,
        output=[Output(id=f"msg_{name}", status=status, content=[OutputText(text=text)])],
        previous_response_id=previous,
        usage=ResponseUsage(
            input_tokens=done.read,
            output_tokens=done.written,
            total_tokens=done.read + done.written,
        ),
    )
    if asked.store is not False:
        kept[response.id] = [turn[-KEPT_CHARACTERS:] for turn in [*turns, text][-KEPT_TURNS:]]
        if len(kept) > KEPT_RESPONSES:
            del kept[next(iter(kept))]
    if not asked.stream:
        return response
    stream = b""
    for number, (kind, fields) in enumerate(_events(response.model_dump())):
        event = {"type": f"response.{kind}", "sequence_number": number, **fields}
        stream += b"event: response.%s\ndata: %s\n\n" % (kind.encode(), msgspec.json.encode(event))
    return fastapi.Response(stream, media_type="text/event-stream")


def _events(response: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    (item,) = response["output"]
    (part,) = item["content"]
    begun: dict = {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
    empty = {"status": "in_progress", "content": []}
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    yield "created", {"response": response | begun}
    yield "in_progress", {"response": response | begun}
    yield "output_item.added", {"output_index": 0, "item": item | empty}
    yield "content_part.added", place | {"part": part | {"text": ""}}
    for word in words(part["text"]):
        yield "output_text.delta", place | {"delta": word, "logprobs": []}
    yield "output_text.done", place | {"text": part["text"], "logprobs": []}
    yield "content_part.done", place | {"part": part}
    yield "output_item.done", {"output_index": 0, "item": item}
    yield response["status"], {"response": response}
