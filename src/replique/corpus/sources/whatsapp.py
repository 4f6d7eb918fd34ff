"""WhatsApp's text export, from Android, the iPhone and the web."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

from replique.corpus import dates
from replique.corpus.files import File
from replique.corpus.languages import wording
from replique.corpus.merging import overlap, sent_at, without_repeats
from replique.corpus.records import DELETED, FORWARDED, MEDIA, NOTICES, Message, Tally, Thread, tidy

NAME = "WhatsApp"
MARK = "\u200e"  # the iPhone puts it before whatever it wrote itself
UNDATED_LINES = 5  # that may stand above the first message

_ANY_HEADER = re.compile(
    rf"[{MARK}\u200f]?(?P<open>\[?)(?P<day>{dates.NUMERIC_DAY}\.?)(?P<gap>,?\s(?:à\s)?)"
    rf"(?P<clock>\d\d?[:.]\d\d(?:[:.]\d\d)?)(?P<meridiem>\s?{dates.MERIDIEM})?"
    r"(?P<close>\]\s|\s[-–]\s|:\s)"
)
_YOU = re.compile(wording("people.you"))
_GROUP_CHANGE = re.compile(rf"\s{wording('whatsapp.group_changes')}\b|\s[“«][^”»]*$")
_EDITED = re.compile(rf"<{wording('whatsapp.edited')}>$")
_NOT_TYPED = re.compile(
    rf"(?P<deleted>{wording('whatsapp.deleted')})\.?$|{wording('whatsapp.notices')}\.?$"
    rf"|(?P<forwarded>{wording('whatsapp.forwarded')})(?:\s|$)"
)
_MEDIA, _DOCUMENT = wording("whatsapp.media"), wording("whatsapp.document")
_PLACEHOLDER = re.compile(
    rf"^<{_MEDIA}>|^<{_DOCUMENT}>.*"
    rf"|^(?P<before>.{{1,255}}\.\w*)\s\({wording('whatsapp.attached_after')}\)(?=\n|$)"
    rf"|<\s?{wording('whatsapp.attached_before')}\s?:\s(?P<after>[^<>\n]{{1,255}}?)\s?>$"
)
_IPHONE_PLACEHOLDER = re.compile(rf"(?:{_MEDIA}|(?P<document>{_DOCUMENT}))$")
_SHOWN_IN_CHAT = re.compile(r"\.(jpe?g|png|gif|webp|heic|mp4|mov|3gp|opus|m4a|aac)$", re.IGNORECASE)
_FILE_NAME = re.compile(r".*\.[a-zA-Z]\w{1,3}(\s•.*)?")


def recognise(file: File) -> bool:
    return _first_header(file) is not None


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    # A chat that was exported twice is read once.
    by_people: dict[frozenset[str], list[Thread]] = defaultdict(list)
    for thread in (_thread(file, tally) for file in files):
        others = by_people[frozenset(message.speaker for message in thread.messages)]
        if same := next((t for t in others if overlap(t.messages, thread.messages)), None):
            parts = sorted([same.messages, thread.messages], key=lambda part: sent_at(part[0]))
            same.messages = without_repeats(parts, tally)
        else:
            others.append(thread)
    for threads in by_people.values():
        yield from threads


def _first_header(file: File) -> re.Match[str] | None:
    lines = re.split(r"[\r\n]+", file.head, maxsplit=UNDATED_LINES + 1)[: UNDATED_LINES + 1]
    return next(filter(None, map(_ANY_HEADER.match, lines)), None)


def _header_like(first: re.Match[str]) -> re.Pattern[str]:
    """Match headers of this one's shape only, so that a typed date does not start a message."""

    def shape(text: str) -> str:
        pieces = {True: r"\\d{4}", False: r"\\d\\d?"}
        escaped = re.sub(r"\\?\s", r"\\s", re.escape(text))
        return re.sub(r"\d+", lambda digits: digits.expand(pieces[len(digits[0]) == 4]), escaped)

    meridiem = rf"\s?{dates.MERIDIEM}" if first["meridiem"] else ""
    close = re.sub(r"\\-|–", "[-–]", shape(first["close"]))
    return re.compile(
        rf"({MARK}?)\u200f?{shape(first['open'])}({shape(first['day'])}){shape(first['gap'])}"
        rf"({shape(first['clock'])}{meridiem}){close}"
    )


def _entries(
    lines: list[str], header: re.Pattern[str]
) -> Iterator[tuple[re.Match[str], list[str]]]:
    """Yield each header with the lines that continue its message."""
    current, more = None, list[str]()
    for line in lines:
        if start := header.match(line):
            if current:
                yield current, more
            current, more = start, []
        else:
            more.append(line)
    if current:
        yield current, more


def _thread(file: File, tally: Tally) -> Thread:
    first = _first_header(file)
    assert first
    lines = file.lines()
    may_be_iphone = first["close"].strip() in ("]", ":")
    is_iphone = may_be_iphone and any(MARK in line for line in lines)

    messages, days = [], []
    for header, more in _entries(lines, _header_like(first)):
        sender, colon, body = header.string[header.end() :].partition(": ")
        if not colon or not (speaker := _speaker(sender)):
            tally.dropped[NOTICES] += 1
            continue
        if more:
            body = "\n".join([body, *more])
        text, reason = _typed(_cut_marked(body, bool(header[1])) if is_iphone else body)
        if text and may_be_iphone and not is_iphone and _IPHONE_PLACEHOLDER.match(text):
            text = ""  # an iPhone's export that lost its marks on the way
        if text:
            messages.append(Message(speaker, text, dates.clock_seconds(header[3])))
            days.append(header[2])
        else:
            tally.dropped[NOTICES if body.startswith(MARK) and not header[1] else reason] += 1

    try:
        midnight = dates.midnights(days, bool(first["meridiem"]), tally)
    except ValueError as error:
        raise file.error(f"{error}; export the chat again") from None
    for message, day in zip(messages, days, strict=True):
        message.time = midnight[day] + sent_at(message)

    speakers = list(dict.fromkeys(message.speaker for message in messages))
    owner = next(filter(_YOU.fullmatch, speakers), None) if may_be_iphone else None
    title = f"{file.container or file.path.stem} ({', '.join(speakers[:4])})"
    messages = _without_foreign_placeholders(messages, tally)
    return Thread("WhatsApp Web" if owner else NAME, title, messages, owner=owner)


@lru_cache(maxsize=4096)
def _speaker(sender: str) -> str:
    """Return the sender's name, or nothing if this is a notice that happens to hold a colon."""
    if len(sender) > 200 or sender.startswith("- ") or sender.count('"') % 2:
        return ""
    return "" if _GROUP_CHANGE.search(sender) else tidy(tidy(sender).removeprefix("~"))


def _cut_marked(body: str, is_media: bool) -> str:
    """Remove what an iPhone wrote itself, in any language. A caption comes before it."""
    if body.startswith(MARK):
        return ""
    caption, mark, added = body.rstrip().rpartition(MARK)
    if mark and added.startswith("<") and _EDITED.match(added):
        return _cut_marked(caption.replace(added, ""), is_media)
    if not mark or _PLACEHOLDER.search(added):
        return body
    if known := _IPHONE_PLACEHOLDER.match(added):
        return "" if known["document"] else caption
    if is_media:
        return "" if _FILE_NAME.fullmatch(tidy(caption)) else caption
    return body


def _typed(body: str) -> tuple[str, str]:
    """Return what the sender typed, and the reason to give if that is nothing."""
    text = tidy(body)
    if text.endswith(">"):
        text = _EDITED.sub("", text).rstrip()
    if found := _NOT_TYPED.match(text):
        return "", DELETED if found["deleted"] else FORWARDED if found["forwarded"] else NOTICES
    if ("<" in text or "(" in text) and (found := _PLACEHOLDER.search(text)):
        text = (text[: found.start()] + text[found.end() :]).strip()
        name = found["before"] or found["after"]
        if name and not _SHOWN_IN_CHAT.search(name):  # a document: its name stands next to it
            line, _, rest = text.partition("\n")
            if found["after"] or _FILE_NAME.fullmatch(line) or name.startswith(f"{line}."):
                text = rest.strip()
    return text, MEDIA


def _without_foreign_placeholders(messages: list[Message], tally: Tally) -> list[Message]:
    """In a language that is not listed, "<Medien ausgeschlossen>" shows by how often it recurs."""
    counts = Counter(message.text for message in messages if message.text.startswith("<"))
    placeholders = {t for t, n in counts.items() if n >= 5 and re.fullmatch(r"<\w+( \w+)+>", t)}
    tally.drop(MEDIA, sum(counts[text] for text in placeholders))
    return [m for m in messages if m.text not in placeholders] if placeholders else messages
