"""What OpenAI's two ways to ask for a reply share, and its list of models."""

import re
from collections.abc import Sequence
from itertools import cycle, islice
from typing import Annotated, Any, Literal, NamedTuple

from fastapi import APIRouter, Request
from pydantic import BaseModel, ConfigDict, Field

from ..model import Model
from ..text.codec import Prompt
from .bodies import Many, Temperature
from .models import missing
from .problems import Problem
from .replies import MOST_TURNS, StrategyName, candidates

MOST_MESSAGES = 10_000
Limit = Annotated[int, Field(ge=1)]
STREAMS: dict[int | str, dict[str, Any]] = {200: {"content": {"text/event-stream": {}}}}

router = APIRouter(prefix="/v1")


class Part(BaseModel):
    type: str
    text: str = ""


class Message(BaseModel):
    role: str | None = None
    content: str | Many[Part] | None = None

    def text(self) -> str:
        if not isinstance(self.content, list):
            return self.content or ""
        return "\n".join(part.text for part in self.content if part.text)


class Options(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)
    model: str | None = None
    stream: bool | None = None
    seed: int | None = None
    temperature: Temperature | None = Field(
        default=None, description="Above 1, it selects sampling. Else only sampling uses it."
    )
    top_p: Annotated[float, Field(ge=0, le=1)] | None = None
    strategy: StrategyName | None = Field(default=None, description="Not OpenAI's.")
    speaker: str | None = Field(
        default=None, description="Not OpenAI's: one of the model's speakers."
    )

    def decoding(self) -> dict[str, Any]:
        """Clients send a temperature of up to 1 unasked, so that is no wish for random replies."""
        seed = None if self.seed is None else self.seed % 2**63
        options = {"strategy": self.strategy, "seed": seed}
        if self.strategy != "sample" and (self.strategy or (self.temperature or 0) <= 1):
            return options
        top_p = None if self.top_p is None else max(self.top_p, 1e-6)
        return options | {"temperature": self.temperature, "top_p": top_p}


class Answered(NamedTuple):
    model: str
    replies: list[tuple[str, bool]]  # each with whether it was cut short
    read: int  # tokens
    written: int


def turns_of(messages: Sequence[Message], field: str) -> list[str]:
    said = [message for message in messages if message.role in ("user", "assistant")]
    if not said:
        raise Problem(400, "There is nothing to answer. Add a message from the user.", field)
    parts = said[-1].content if isinstance(said[-1].content, list) else []
    if not said[-1].text() and any(not part.type.endswith("text") for part in parts):
        raise Problem(400, "This model reads only text. Add a text part.", field)
    return [message.text() for message in said[-MOST_TURNS - 1 :]]


async def answer(
    request: Request,
    asked: Options,
    turns: list[str],
    count: int,
    limit: int | None,
    stops: Sequence[str] = (),
) -> Answered:
    model = request.app.state.models.get(request, asked.model, loosely=True)
    prompt = model.prompt(Prompt(turns[-1], turns[:-1], asked.speaker))
    found = await candidates(request, model, prompt, count, **asked.decoding())
    # Fewer different replies may exist than were asked for.
    replies = [_cut(one.reply, model, limit, stops) for one in islice(cycle(found), count)]
    written = sum(len(model.codec.replies.encode(text)) for text, _ in replies)
    return Answered(model.name, replies, len(model.codec.source(prompt)), written)


def _cut(reply: str, model: Model, limit: int | None, stops: Sequence[str]) -> tuple[str, bool]:
    tokens = model.codec.replies.encode(reply)
    cut = len(tokens) >= model.config.decoding.max_length
    if limit and len(tokens) > limit:
        reply, cut = model.codec.replies.decode(tokens[:limit]), True
    if places := [reply.index(stop) for stop in stops if stop and stop in reply]:
        reply, cut = reply[: min(places)], False
    return reply, cut


def words(reply: str) -> list[str]:
    """Return the pieces of a stream. A reply is chosen whole, so they are all ready at once."""
    return re.findall(r"\s*\S+|\s+", reply)


class Listed(BaseModel):
    id: str
    object: Literal["model"] = "model"
    created: int
    owned_by: str = "replique"


class Listing(BaseModel):
    object: Literal["list"] = "list"
    data: list[Listed]


@router.get("/models")
async def list_models(request: Request) -> Listing:
    """The models, the default first."""
    state = request.app.state
    return Listing(data=[Listed(id=x, created=state.started) for x in state.models.names(request)])


@router.get("/models/{name}")
async def retrieve_model(name: str, request: Request) -> Listed:
    """One of the models."""
    if name not in (names := request.app.state.models.names(request)):
        raise missing(name, names)
    return Listed(id=name, created=request.app.state.started)
