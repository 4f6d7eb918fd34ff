"""Telegram's default export: messages.html, messages2.html and so on, in a folder for each chat.

One program writes these pages, always in English, and escapes all text in them. So patterns find
their parts, several times faster than a parser would.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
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
_NUMBER = re.compile(r'id="message-?(\d+)"')
_DATE = re.compile(r'date details" title="([^"]*)"')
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
    messages, stamps = [], []
    for block in file.text().split('<div class="message ')[1:]:
        if block.startswith("service"):
            if topic := _NEW_TOPIC.search(block[:2000]):
                topics.open(int(topic[1]), _plain(topic[2]))
            tally.drop(NOTICES, 'id="message-' not in block[:40])  # the others only name a day
            continue
        own, is_forwarded, _ = block.partition('class="forwarded body"')
        if named := _SENDER.search(own):
            sender = _plain(named[1]) or "Deleted Account"
        number, answered, date = _NUMBER.search(own), _ANSWERED.search(block), _DATE.search(own)
        if not date or not sender:
            raise file.error("a message has no date or no sender; export the chat again")
        place = topics.place(int(number[1]) if number else 0, answered and int(answered[1]))
        if is_forwarded:
            tally.dropped[FORWARDED] += 1
        elif text := _plain(own.partition('<div class="text">')[2].partition("</div>")[0]):
            messages.append(Message(sender, text))
            stamps.append(date[1])
            place.append(messages[-1])
        else:
            tally.dropped[MEDIA] += 1
    try:
        times = dates.read_times(stamps, Tally())  # the day is always first
    except ValueError as error:
        raise file.error(f"{error}; export the chat again") from None
    for message, time in zip(messages, times, strict=True):
        message.time = time
    return sender


def _plain(markup: str) -> str:
    if "<" in markup:
        markup = _TAG.sub("", re.sub(r"<br\s?/?>|</(?:blockquote|pre)>(?!<br)", "\n", markup))
    return tidy(html.unescape(markup))
