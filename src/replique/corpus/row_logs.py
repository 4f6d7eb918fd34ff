"""The one reader of chats saved as rows, of a table or of JSON, with an author and a text each."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from replique.corpus import dates
from replique.corpus.files import File
from replique.corpus.merging import oldest_first, sent_at
from replique.corpus.records import Message, Tally, Thread, tidy

Row = tuple[str, ...]
"""The chat, author, text, date and time of day. The date may hold the time. Any may be empty."""

_name = lru_cache(maxsize=4096)(tidy)


def threads(app: str, file: File, rows: Iterable[Row], tally: Tally) -> Iterator[Thread]:
    chats: dict[str, list[Message]] = defaultdict(list)
    messages, stamps = [], []
    for chat, author, text, date, clock in rows:
        message = Message(_name(author), tidy(text))
        if message.speaker and message.text:
            chats[chat.strip()].append(message)
            messages.append(message)
            stamps.append(f"{date} {clock}" if clock else date)
        else:
            tally.drop("rows without an author or a text", 1)
    try:
        times = dates.read_times(stamps, tally)
    except ValueError as error:
        raise file.error(f"{error}; write dates as 2024-12-31 18:30") from None
    for message, time in zip(messages, times, strict=True):
        message.time = time

    # A time of day with no date starts again each midnight, so it cannot order the rows.
    has_days = None not in times and max(filter(None, times), default=0) > dates.DAY
    for title, said in chats.items():
        if has_days:
            said = sorted(oldest_first(said, usually_reversed=False), key=sent_at)
        yield Thread(app, title or file.path.stem, said)
