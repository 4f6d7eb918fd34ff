"""OpenAI's Chat Completions API."""

import secrets
import time
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from .bodies import Count, Many
from .openai import MOST_MESSAGES, STREAMS, Limit, Message, Options, answer, turns_of, words

router = APIRouter(prefix="/v1")


class ChatMessage(Message):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(Options):
    """Fields that are not listed, such as `tools`, are accepted and have no effect."""

    messages: Many[ChatMessage] = Field(min_length=1, max_length=MOST_MESSAGES)
    n: Count | None = None
    max_tokens: Limit | None = None
    max_completion_tokens: Limit | None = None
    stop: str | Annotated[Many[str], Field(max_length=4)] | None = None
    stream_options: StreamOptions | None = None


class Answer(BaseModel):
    role: Literal["assistant"] = "assistant"
    content: str
    refusal: None = None


class Choice(BaseModel):
    index: int
    message: Answer
    finish_reason: Literal["stop", "length"]
    logprobs: None = None


class Usage(BaseModel):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


class Completion(BaseModel):
    id: str
    object: Literal["chat.completion"] = "chat.completion"
    created: int
    model: str
    choices: list[Choice]
    usage: Usage


@router.post("/chat/completions", response_model=Completion, responses=STREAMS)
async def complete(asked: ChatRequest, request: Request) -> Completion | Response:
    """Answer the last message. Those before it are the history; instructions are passed over."""
    limit = asked.max_completion_tokens or asked.max_tokens
    stops = [asked.stop] if isinstance(asked.stop, str) else asked.stop or []
    turns = turns_of(asked.messages, "messages")
    done = await answer(request, asked, turns, asked.n or 1, limit, stops)
    completion = Completion(
        id=f"chatcmpl-{secrets.token_hex(12)}",
        created=int(time.time()),
        model=done.model,
        choices=[
            Choice(
                index=at, message=Answer(content=text), finish_reason="length" if cut else "stop"
            )
            for at, (text, cut) in enumerate(done.replies)
        ],
        usage=Usage(
            prompt_tokens=done.read,
            completion_tokens=done.written,
            total_tokens=done.read + done.written,
        ),
    )
    if not asked.stream:
        return completion
    usage = bool(asked.stream_options and asked.stream_options.include_usage)
    events = [*map(msgspec.json.encode, _chunks(completion, usage)), b"[DONE]"]
    return Response(b"".join(b"data: %s\n\n" % x for x in events), media_type="text/event-stream")


def _chunks(completion: Completion, usage: bool) -> Iterator[dict[str, Any]]:
    head = completion.model_dump(include={"id", "created", "model"})
    head |= {"object": "chat.completion.chunk"} | ({"usage": None} if usage else {})
    for choice in completion.choices:
        contents = ({"content": word} for word in words(choice.message.content))
        for delta in {"role": "assistant", "content": ""}, *contents, {}:
            reason = None if delta else choice.finish_reason
            part = {
                "index": choice.index,
                "delta": delta,
                "logprobs": None,
                "finish_reason": reason,
            }
            yield head | {"choices": [part]}
    if usage:
        yield head | {"choices": [], "usage": completion.usage.model_dump()}
