"""The `chat` command."""

import sys
from contextlib import suppress
from typing import Any

import replique

from ..decoding.candidate import ORIGINS, Candidate
from ..errors import RepliqueError
from ..terminal import one_line, tell
from .replying import (
    Beam,
    ConfigPath,
    ModelPath,
    Seed,
    Speaker,
    Strategy,
    Temperature,
    TopP,
    decoding_options,
)

HELP = """\
/why        where the last reply came from, and what else it could have said
/fix TEXT   teach it to answer your last message with TEXT
/reset      begin a new conversation
/help       this list. To send a message that begins with /, type //"""


class Chat:
    def __init__(
        self, model: "replique.Model", speaker: str | None, options: dict[str, Any]
    ) -> None:
        self.model, self.speaker, self.options = model, speaker, options
        self.turns: list[str] = []
        self.last: Candidate | None = None

    def hear(self, line: str) -> None:
        command, _, rest = line.strip().partition(" ")
        if not (command[:1] == "/" and command[1:].isalpha()):
            self.answer(line[line.startswith("//") :])
        elif command == "/reset":
            self.turns, self.last = [], None
            tell("A new conversation.")
        elif command not in ("/why", "/fix"):
            print(HELP, file=sys.stderr)
        elif not self.last:
            tell("Say something first.")
        elif command == "/why":
            self.explain(self.last)
        else:
            self.model.teach(self.turns[-2], rest.strip())
            self.turns[-1] = rest.strip()
            tell("Taught.")

    def answer(self, text: str) -> None:
        self.last = self.candidates(text, self.turns, 1)[0]
        self.turns += [text, self.last.reply]
        print(one_line(self.last.reply), flush=True)

    def explain(self, said: Candidate) -> None:
        others = self.candidates(self.turns[-2], self.turns[:-2], 4)
        for one in [said, *(other for other in others if other.reply != said.reply)][:4]:
            sure = "" if one.confidence is None else f", {one.confidence:.0%} sure to make sense"
            tell(f"{'*' if one is said else ' '} {one.reply}  ({ORIGINS[one.source]}{sure})")

    def candidates(self, text: str, history: list[str], count: int) -> list[Candidate]:
        return self.model.candidates(text, count, history, speaker=self.speaker, **self.options)


def chat(
    model: ModelPath = None,
    speaker: Speaker = None,
    strategy: Strategy = None,
    beam: Beam = None,
    temperature: Temperature = None,
    top_p: TopP = None,
    seed: Seed = None,
    config: ConfigPath = None,
) -> None:
    """Talk with a model, which sees the last turns too."""
    loaded = replique.load(model)
    options = decoding_options(
        config, strategy=strategy, beam=beam, temperature=temperature, top_p=top_p, seed=seed
    )
    loaded.decoding(**options)  # a bad option should not wait for the first message
    loaded.prompt("", speaker)
    talk = Chat(loaded, speaker, options)
    at_terminal = sys.stdin.isatty()
    encoding = None if at_terminal else "utf-8-sig"  # as `reply` reads it, whatever the code page
    sys.stdin.reconfigure(encoding=encoding, errors="replace")  # type: ignore[union-attr]
    if at_terminal:
        with suppress(ImportError):
            import readline  # noqa: F401  (gives `input` arrow keys and history)
        tell("Say something, or /help. Ctrl-D or Ctrl-C ends the chat.")
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            line = input("> " if at_terminal else "")
            try:
                talk.hear(line)
            except RepliqueError as error:  # a refused /fix should not end the conversation
                if not at_terminal:
                    raise
                tell(error.for_command)
    if at_terminal:
        tell("")
