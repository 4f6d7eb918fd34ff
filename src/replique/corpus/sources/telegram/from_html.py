"""Telegram's default export: messages.html, messages2.html and so on, in a folder for each chat.

One program writes these pages, always in English, and escapes all text in them. So patterns find
their parts, several times faster than a parser would.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from replique.corpus import dates
from replique.corpus.files import File
from replique.corpus.merging import without_copies
from replique.corpus.records import FORWARDED, MEDIA, NOTICES, Message, Tally, Thread, tidy
from replique.corpus.sources.telegram.topics import Topics

APP = "Telegram HTML"  # which has names where JSON has ids

_TITLE = re.compile(r'class="page_header".*?class="text bold">(.*?)</div>', re.DOTALL)
_NEW_TOPIC = re.compile(
    r'id="message(\d+)".*created topic\s(?:&laquo;|«)?(.*?)(?:&raquo;|»)?\s*<', re.S
)
_NUMBER = re.compile(r'[^>]*id="message-?(\d+)"')
_DATE = re.compile(r'title="(\d\d)\.(\d\d)\.(\d{4}) ([\d:]+)(?: UTC)?([^"]*)"')
_SENDER = re.compile(r'class="from_name">([^<]*)')
_ANSWERED = re.compile(r'class="reply_to details">[^<]*<a href="[^"]*#go_to_message(\d+)')
_TAG = re.compile(r"<[^<>]*>")


def recognise(file: File) -> bool:
    signs = 'class="page_wrap"', 'class="history"'
    return file.head.lstrip().startswith("<") and all(sign in file.head for sign in signs)


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    chats: dict[tuple[PurePosixPath, str, str], list[File]] = defaultdict(list)
    for file in sorted(files, key=_page_number):
        heading = _TITLE.search(file.head)
        name = re.sub(r"\d*$", "", file.path.stem)
        chats[file.path.parent, name, _plain(heading[1]) if heading else ""].append(file)
    threads = []
    for number, ((_, _, title), pages) in enumerate(chats.items()):
        topics = Topics()
        sender = ""
        for page in pages:
            sender = _read_page(page, sender, topics, tally)
        for _, its_title, messages in topics.titled(title or "Deleted Account"):
            # A chat between two people has the other one's name.
            speakers = {message.speaker for message in messages}
            owner = min(speakers - {title}) if title in speakers and len(speakers) == 2 else None
            threads.append(Thread(APP, its_title, messages, owner=owner, room=f"chat {number}"))
    return without_copies(threads, tally)


def _page_number(file: File) -> int:
    number = re.search(r"\d{1,9}$", file.path.stem)
    return int(number[0]) if number else 1


def _read_page(file: File, sender: str, topics: Topics, tally: Tally) -> str:
    """Add a page's messages, and return its last sender, whom the next page may not repeat."""
    for block in file.text().split('<div class="message ')[1:]:
        if block.startswith("service"):
            if topic := _NEW_TOPIC.search(block[:2000]):
                topics.open(int(topic[1]), _plain(topic[2]))
            tally.drop(NOTICES, 'id="message-' not in block[:40])  # the others only name a day
            continue
        own, is_forwarded, _ = block.partition('class="forwarded body"')
        if named := _SENDER.search(own):
            sender = _name(named[1])
        number, answered = _NUMBER.match(own), _ANSWERED.search(block)
        place = topics.place(int(number[1]) if number else 0, answered and int(answered[1]))
        if is_forwarded:
            tally.dropped[FORWARDED] += 1
        elif text := _plain(own.partition('<div class="text">')[2].partition("</div>")[0]):
            place.append(Message(sender or "Deleted Account", text, _time(own, file)))
        else:
            tally.dropped[MEDIA] += 1
    return sender


def _time(block: str, file: File) -> float:
    if not (date := _DATE.search(block)):
        raise file.error("a message has no date; export the chat again")
    day, month, year, clock, zone = date.groups()
    try:
        return dates.from_iso(f"{year}-{month}-{day}T{clock}{zone}")
    except ValueError:
        raise file.error(f"a message has the {date[0][:50]}; export the chat again") from None


def _plain(markup: str) -> str:
    if "<" in markup:
        markup = _TAG.sub("", re.sub(r"<br\s?/?>|</(?:blockquote|pre)>(?!<br)", "\n", markup))
    return tidy(html.unescape(markup))


_name = lru_cache(maxsize=4096)(_plain)
