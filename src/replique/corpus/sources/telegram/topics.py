"""A forum's topics. A notice opens each, and its messages answer that notice or one another."""

from collections import defaultdict
from collections.abc import Iterator

from replique.corpus.records import Message


class Topics:
    """One chat's messages by topic. Most chats have only the general one, which is None."""

    def __init__(self) -> None:
        self.messages: dict[int | None, list[Message]] = defaultdict(list)
        self._titles: dict[int | None, str] = {}
        self._topic_of: dict[int | None, int] = {}

    def open(self, number: int, title: str) -> None:
        self._titles[number] = title
        self._topic_of[number] = number

    def place(self, number: int, answered: int | None) -> list[Message]:
        """Return where a message belongs. Those that are dropped can be answered too."""
        topic = self._topic_of.get(answered)
        if topic is not None:
            self._topic_of[number] = topic
        return self.messages[topic]

    def titled(self, chat: str) -> Iterator[tuple[int | None, str, list[Message]]]:
        for topic, messages in self.messages.items():
            title = chat if topic is None else f"{chat} / {self._titles[topic]}"
            yield topic, title, messages
