"""Who and what is in some exports, and the user's choices among them."""

import hashlib
from collections import Counter
from typing import Annotated

from pydantic import BaseModel, Field

from ..corpus.owner import People
from ..corpus.records import Thread
from .bodies import Many, Strict

OFFERED = 200  # people of an app
Short = Annotated[str, Field(max_length=200)]


class Me(Strict):
    app: Short
    person: Short = Field(description="An `id` of its people.")


class Choices(Strict):
    me: Many[Me] = Field(default=[], description="Needed for each app whose export does not tell.")
    skipped: Many[Short] = Field(default=[], description="The `id`s of chats not to learn from.")
    keep_out: Many[Short] = Field(default=[], max_length=1000)


class Counted(BaseModel):
    id: str
    name: str
    messages: int


class App(BaseModel):
    name: str
    people: list[Counted]
    me: str | None = Field(description="Who was chosen, or whom the export tells.")
    chats: list[Counted]


def reviewed(app: str, threads: list[Thread], choices: Choices) -> App:
    """Mark one app's threads as was chosen, and describe them."""
    people, skipped = People(threads), set(choices.skipped)
    told = people.evident_owners()
    chosen = {me.person for me in choices.me if me.app == app} & people.messages.keys()
    ranked = [speaker for speaker, _ in people.messages.most_common()]
    me = next((speaker for speaker in ranked if speaker in (chosen or told)), None)

    chats: Counter[tuple[str, str]] = Counter()
    for thread in threads:
        # An export may name its owner in several ways, and is then best left to it. Until the
        # user says who they are, anyone will do to see what is there.
        if me not in told:
            thread.owner = me or next(iter(ranked), None)
        name = hashlib.sha256(f"{app}\n{thread.title}".encode(errors="replace")).hexdigest()[:12]
        thread.skipped = name in skipped
        chats[name, thread.title] += len(thread.messages)
    offered = dict.fromkeys([*ranked[:OFFERED], *([me] if me else [])])
    return App(
        name=app,
        people=[
            Counted(id=x, name=people.names[x][0], messages=people.messages[x]) for x in offered
        ],
        me=me,
        chats=[Counted(id=x, name=title, messages=n) for (x, title), n in chats.most_common() if n],
    )
