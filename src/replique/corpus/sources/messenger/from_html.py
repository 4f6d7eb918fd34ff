"""Meta's HTML: messages.htm until 2017, then a page for each thread."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate
from typing import Any

from replique.corpus import dates
from replique.corpus.files import File
from replique.corpus.languages import wording
from replique.corpus.merging import oldest_first
from replique.corpus.records import MEDIA, NOTICES, Message, Tally, tidy
from replique.corpus.sources.messenger.parts import NUMBERED, Part

DEEPEST = 500  # nested elements; real pages have about 20, and parsing slows as the square

Node = Any
Row = tuple[str, str, str, bool]  # sender, text, date, whether media stands beside the text

_OLD_PAGE = re.compile(r'<div class="(?:thread|message)"|<h1>.{0,400}href="[./]*messages/\d', re.S)
_NEW_PAGE = re.compile(r"\b_a6-g\b|\b_2lej\b")
_TAG = re.compile(r"<(/?)(?!(?:p|br|img|meta|link|base|hr|input|source|li)\b)[a-zA-Z]")
_STEPS = {"": 1, "/": -1}  # in depth
_CONTROLS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f]")
# By class, since 2022 and before.
_ROLES = {"_a6-g": "block", "_a6-h": "sender", "_a6-p": "body", "_a6-o": "date", "_a72d": "date"}
_ROLES |= {"_2lej": "block", "_2lel": "sender", "_2let": "body", "_2lem": "date"}
# In a body, the inner wrapper's second child is the typed text; previews and media come after it.
_IN_BODY = "> :first-child > div:nth-of-type(2)", "img", "video", "audio", "a"
_SELECTOR = ", ".join(
    [f".{name}" for name in _ROLES] + [f".{x} {y}" for x in ("_a6-p", "_2let") for y in _IN_BODY]
)
_name = lru_cache(maxsize=4096)(tidy)
_CALL_LENGTH = re.compile(wording("messenger.call_length"))


def recognise(file: File) -> bool:
    return file.head.lstrip().startswith("<") and bool(
        NUMBERED.fullmatch(file.path.name)
        or _OLD_PAGE.search(file.head)
        or _NEW_PAGE.search(file.head)
    )


def threads_among(files: list[File]) -> list[File]:
    """Leave out an export's posts, comments and settings, whose markup is that of threads."""
    if not any(NUMBERED.fullmatch(file.path.name) for file in files):
        return files
    return [
        f for f in files if f.named or NUMBERED.fullmatch(f.path.name) or _OLD_PAGE.search(f.head)
    ]


def read(file: File, owners: set[str], tally: Tally) -> list[Part]:
    from selectolax.lexbor import LexborHTMLParser

    html = _CONTROLS.sub("", file.text())
    if max(accumulate(map(_STEPS.__getitem__, _TAG.findall(html))), default=0) > DEEPEST:
        raise file.error(f"the HTML is nested over {DEEPEST} deep, which no export is")
    page = LexborHTMLParser(re.sub(r"<br\s*/?>\n?", "\n", html))

    if page.css_first("._a6-g, ._2lej"):
        title = _text(page.css_first("title")) or file.path.parent.name
        part = _part(file, title, list(_new_rows(page)), tally)
        part.zoneless = True
        return [part]

    owners.update(_text(heading) for heading in page.css("h1"))
    parts = []
    for thread in page.css("div.thread"):
        title = _text(thread.css_first("h3")) or tidy(thread.text(deep=False))
        parts.append(_part(file, title, list(_old_rows(thread)), tally))
    # A long thread fills several blocks, in no fixed order.
    return sorted(parts, key=lambda part: [m.time for m in part.messages[:1] + part.messages[-1:]])


def _part(file: File, title: str, rows: list[Row], tally: Tally) -> Part:
    part = Part.of(file, title)
    try:
        times = dates.read_times([date for _, _, date, _ in rows], tally)
    except ValueError as error:
        raise file.error(f"{error}; export again and choose JSON") from None
    for (sender, text, _, has_media), time in zip(rows, times, strict=True):
        part.people.add(sender)
        if not text or ("\n" in text and _CALL_LENGTH.fullmatch(text.partition("\n")[2])):
            tally.dropped[NOTICES if text else MEDIA] += 1
            continue
        part.messages.append(Message(sender, text, time))
        if has_media:
            part.beside_media.append(part.messages[-1])
    part.messages = oldest_first(part.messages, usually_reversed=True)
    return part


def _new_rows(page: Node) -> Iterator[Row]:
    """Select the parts of all messages at once, which is much faster than block by block."""
    for reactions in page.css("._a6-p ul, ._2let ul")[::-1]:
        reactions.decompose()
    parts: dict[str, Node] = {}
    for node in [*page.css(_SELECTOR), None]:
        role = "block" if node is None else _role(node.tag, node.attrs.get("class"))
        if role != "block":
            parts[role] = node
            continue
        # Headers, and the frames around messages, have no date.
        if "body" in parts and "date" in parts and (date := parts["date"].text()).strip():
            sender = _name(parts["sender"].text()) if "sender" in parts else ""
            yield sender, _text(parts.get("typed", parts["body"])), date, "media" in parts
        parts = {}


@lru_cache(maxsize=256)
def _role(tag: str, classes: str | None) -> str:
    known = [_ROLES[name] for name in (classes or "").split() if name in _ROLES]
    if known:
        return known[0]
    return "typed" if tag == "div" else "media"


def _old_rows(thread: Node) -> Iterator[Row]:
    for block in thread.css("div.message"):
        # The text follows the block, and parsing turns nested paragraphs into siblings.
        texts = []
        node = block.next
        while node is not None and node.tag != "div":
            if node.tag in ("p", "-text"):
                texts.append(_text(node))
            node = node.next
        sender, date = _text(block.css_first("span.user")), _text(block.css_first("span.meta"))
        yield sender, "\n".join(filter(None, texts)), date, False


def _text(node: Node) -> str:
    return "" if node is None else tidy(node.text())
