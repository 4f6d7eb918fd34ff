"""The part of OpenAI's API that chat clients use."""

import re
import secrets
import time
from collections.abc import Iterator
from itertools import cycle
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from ..model import Model
from ..text.codec import Prompt
from .problems import Problem
from .replies import Count, Temperature, candidates

Limit = Annotated[int, Field(ge=1)]
router = APIRouter(prefix="/v1")


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: str | list[Part] | None = None

    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        return "\n".join(part.text for part in self.content if part.text)


class StreamOptions(BaseModel):
    include_usage: bool | None = None


class ChatRequest(BaseModel):
    """Fields that are not listed, such as `tools`, are accepted and have no effect."""

    model_config = ConfigDict(allow_inf_nan=False)
    model: str | None = None
    messages: list[Message] = Field(min_length=1)
    n: Count | None = None
    seed: int | None = None
    temperature: Temperature | None = None
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    max_tokens: Limit | None = None
    max_completion_tokens: Limit | None = None
    stop: str | Annotated[list[str], Field(max_length=4)] | None = None
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    speaker: str | None = Field(
        default=None, description="Not OpenAI's: one of the model's speakers."
    )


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


class Listed(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "replique"


class Listing(BaseModel):
    object: Literal["list"] = "list"
    data: list[Listed]


@router.post(
    "/chat/completions",
    response_model=Completion,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def complete(asked: ChatRequest, request: Request) -> Completion | Response:
    """Answer the last message. Those before it are the history; instructions are passed over."""
    model = request.app.state.shelf.get(asked.model)
    prompt, count = _prompt(asked, model), asked.n or 1
    seed = None if asked.seed is None else asked.seed % 2**63
    top_p = None if asked.top_p is None else max(asked.top_p, 1e-6)
    options = {"seed": seed, "temperature": asked.temperature, "top_p": top_p}
    found = await candidates(request, model, prompt, count, **options)

    # Fewer different replies may exist than were asked for.
    replies = zip(range(count), cycle(found))
    choices = [_choice(index, one.reply, asked, model) for index, one in replies]
    read = len(model.codec.source(prompt))
    written = sum(len(model.codec.replies.encode(choice.message.content)) for choice in choices)
    completion = Completion(
        id=f"chatcmpl-{secrets.token_hex(12)}",
        created=int(time.time()),
        model=model.name,
        choices=choices,
        usage=Usage(prompt_tokens=read, completion_tokens=written, total_tokens=read + written),
    )
    if not asked.stream:
        return completion
    # A reply is chosen among whole ones, so all of its events are ready at once.
    usage = bool(asked.stream_options and asked.stream_options.include_usage)
    events = [*map(msgspec.json.encode, _chunks(completion, usage)), b"[DONE]"]
    return Response(b"".join(b"data: %s\n\n" % x for x in events), media_type="text/event-stream")


def _prompt(asked: ChatRequest, model: Model) -> Prompt:
    said = [message for message in asked.messages if message.role in ("user", "assistant")]
    if not said:
        raise Problem(400, "There is nothing to answer. Add a message from the user.", "messages")
    *history, text = (message.text() for message in said)
    if (
        not text
        and isinstance(said[-1].content, list)
        and any(p.type != "text" for p in said[-1].content)
    ):
        raise Problem(400, "This model reads only text. Add a text part.", "messages")
    return model.prompt(Prompt(text, history, asked.speaker))


def _choice(index: int, reply: str, asked: ChatRequest, model: Model) -> Choice:
    limit, tokenizer = asked.max_completion_tokens or asked.max_tokens, model.codec.replies
    tokens = tokenizer.encode(reply)
    cut = len(tokens) >= model.config.decoding.max_length
    if limit and len(tokens) > limit:
        reply, cut = tokenizer.decode(tokens[:limit]), True
    stops = [asked.stop] if isinstance(asked.stop, str) else asked.stop or []
    if places := [reply.index(stop) for stop in stops if stop and stop in reply]:
        reply, cut = reply[: min(places)], False
    return Choice(
        index=index, message=Answer(content=reply), finish_reason="length" if cut else "stop"
    )


def _chunks(completion: Completion, usage: bool) -> Iterator[dict[str, Any]]:
    head = completion.model_dump(include={"id", "created", "model"})
    head |= {"object": "chat.completion.chunk"} | ({"usage": None} if usage else {})
    for choice in completion.choices:
        words = re.findall(r"\s*\S+|\s+", choice.message.content)
        for delta in {"role": "assistant", "content": ""}, *({"content": w} for w in words), {}:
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


@router.get("/models")
async def list_models(request: Request) -> Listing:
    """The models, the default first."""
    state = request.app.state
    return Listing(data=[Listed(id=name, created=state.started) for name in state.shelf.paths])


@router.get("/models/{name}")
async def retrieve_model(name: str, request: Request) -> Listed:
    """One of the models."""
    if name not in request.app.state.shelf.paths:
        raise request.app.state.shelf.missing(name)
    return Listed(id=name, created=request.app.state.started)
