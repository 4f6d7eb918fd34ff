"""Our own endpoints: replies with their reasons, suggestions and scores."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Request
from pydantic import BaseModel, Field
from starlette.requests import ClientDisconnect

from .. import folder
from ..config import Decoding
from ..decoding.candidate import Candidate, Origin
from ..decoding.strategies import STRATEGIES
from ..model import Model
from ..text.codec import Prompt
from .bodies import Count, Many, Strict, Temperature
from .reasons import Why, why

WIDEST_BEAM, MOST_PAIRS, LONGEST_SCORED = 32, 64, 2000
MOST_TURNS = 1000  # of a history: earlier ones are passed over
SCORED_AT_ONCE = 32_000  # bytes of replies
if TYPE_CHECKING:
    StrategyName = str
else:
    StrategyName = Literal[*STRATEGIES]

router = APIRouter(prefix="/api")


class Turn(Strict):
    text: str = Field(description="The prompt.")
    history: Many[str] = Field(default=[], description="The turns before it, oldest first.")
    speaker: str | None = Field(default=None, description="One of the model's speakers.")

    def prompt(self, model: Model) -> Prompt:
        return model.prompt(Prompt(self.text, self.history[-MOST_TURNS:], self.speaker))


class Question(Turn):
    model: str | None = Field(default=None, description="By default, the first.")


class ReplyQuestion(Question):
    n: Count = Field(default=1, description="How many candidates to list, at most.")
    attention: bool = Field(
        default=False, description="Add where the model looked, if it has attention."
    )
    strategy: StrategyName | None = None
    beam: Annotated[int, Field(ge=1, le=WIDEST_BEAM)] | None = None
    temperature: Temperature | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    seed: Annotated[int, Field(ge=0, lt=2**53)] | None = None


class Scored(BaseModel):
    reply: str
    score: float = Field(description="What the strategy ranks by.")
    log_prob: float | None
    source: Origin = Field(description="Written by the network, or taken from stored replies.")
    confidence: float | None = Field(default=None, description="The chance that it makes sense.")
    specific: float | None = Field(default=None, description="And that it is specific as well.")
    reverse_log_prob: float | None = None
    length: int | None = None
    echo: float | None = None
    declined: bool | None = None


class Attention(BaseModel):
    prompt_tokens: list[str]
    reply_tokens: list[str]
    weights: list[list[float]] = Field(description="A row for each token of the reply.")


class Reply(BaseModel):
    model: str
    reply: str
    declined: bool | None = Field(description="For a list of questions: whether nothing fitted.")
    why: Why
    candidates: list[Scored]
    attention: Attention | None


class Suggestions(BaseModel):
    suggestions: list[str]


class ScoredPair(Turn):
    reply: str = Field(max_length=LONGEST_SCORED)


class ScoreQuestion(Strict):
    model: str | None = None
    pairs: Many[ScoredPair] = Field(max_length=MOST_PAIRS)


class Scores(BaseModel):
    log_probs: list[float]


class About(BaseModel):
    name: str
    speakers: list[str]
    strategies: list[str] = Field(description="Those that it can use, its default first.")
    titles: dict[str, str] = Field(description="Of the strategies, for a menu.")
    changeable: bool = Field(description="Whether it can be taught and told to forget.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    waiting: int


async def candidates(
    request: Request, model: Model, prompt: Prompt, count: int, **options: Any
) -> list[Candidate]:
    """Queue a prompt. Its options are checked first, so that it cannot fail a whole batch."""
    shared = model, count, model.decoding(**options)
    return await request.app.state.batcher.submit(request, prompt, _candidates, *shared)


def _candidates(prompts: list[Prompt], model: Model, count: int, decoding: Decoding) -> list:
    return model.candidates_many(prompts, count, **msgspec.structs.asdict(decoding))


@router.post("/reply")
async def reply(asked: ReplyQuestion, request: Request) -> Reply:
    """A reply, the candidates that it was chosen from and, if asked, its attention."""
    model = request.app.state.models.get(request, asked.model)
    prompt, network, attention = asked.prompt(model), model.config.network, None
    options = asked.model_dump(include={"strategy", "beam", "temperature", "top_p", "seed"})
    found = await candidates(request, model, prompt, asked.n, **options)
    if asked.attention and model.has_network and (network.attention or network.copy):
        pair = prompt, found[0].reply
        attention = await request.app.state.batcher.submit(request, pair, _attention, model)
    scored = [Scored(**msgspec.structs.asdict(one)) for one in found]
    best = found[0]
    return Reply(
        model=model.name,
        reply=best.reply,
        declined=best.declined,
        why=why(found, model.decoding(**options).strategy),
        candidates=scored,
        attention=attention,
    )


def _attention(pairs: list[tuple[Prompt, str]], model: Model) -> list[Attention]:
    return [
        Attention(prompt_tokens=read, reply_tokens=written, weights=weights.tolist())
        for read, written, weights in (model.attention(*pair) for pair in pairs)
    ]


@router.post("/suggest")
async def suggest(asked: Question, request: Request) -> Suggestions:
    """Three replies that differ in meaning."""
    model = request.app.state.models.get(request, asked.model)
    return await request.app.state.batcher.submit(request, asked.prompt(model), _suggest, model)


def _suggest(prompts: list[Prompt], model: Model) -> list[Suggestions]:
    return [Suggestions(suggestions=found) for found in model.suggest_many(prompts)]


@router.post("/score")
async def score(asked: ScoreQuestion, request: Request) -> Scores:
    """The natural log of p(reply | text) for each pair, the reply's end included."""
    model = request.app.state.models.get(request, asked.model)
    pairs = [(pair.prompt(model), pair.reply) for pair in asked.pairs]
    # Long replies take seconds. So scores have their own thread, and take turns on it in parts.
    longest = max((len(reply.encode(errors="replace")) for _, reply in pairs), default=0)
    size, log_probs = SCORED_AT_ONCE // (longest or 1), []
    for at in range(0, len(pairs), size):
        if at and await request.is_disconnected():
            raise ClientDisconnect
        part = pairs[at : at + size]
        log_probs += await request.app.state.scorer.submit(request, part, _score, model, id(part))
    return Scores(log_probs=log_probs)


def _score(lists: list[list[tuple[Prompt, str]]], model: Model, _: int) -> list[list[float]]:
    """The last argument makes each part a batch of its own."""
    return [model.score(pairs) for pairs in lists]


@router.get("/models")
async def models(request: Request) -> list[str]:
    """The models' names, the default first."""
    return request.app.state.models.names(request)


@router.get("/models/{name}")
async def about(name: str, request: Request) -> About:
    """A model's speakers and strategies."""
    models = request.app.state.models
    model = models.get(request, name)
    able = {name: one.title for name, one in STRATEGIES.items() if not one.obstacle(model.config)}
    strategies = list(dict.fromkeys([model.decoding().strategy, *able]))
    return About(
        name=model.name,
        speakers=model.speakers,
        strategies=strategies,
        titles=able,
        changeable=bool(models.home) and model.path != folder.STARTER,
    )


@router.get("/health")
async def health(request: Request) -> Health:
    """Needs no key."""
    state = request.app.state
    return Health(waiting=len(state.batcher.waiting) + len(state.scorer.waiting))
