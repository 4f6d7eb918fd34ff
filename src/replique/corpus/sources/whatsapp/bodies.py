"""Telling what the sender typed from what WhatsApp wrote: by its shape first, then by its words."""

import re
from functools import lru_cache

from replique.corpus.languages import wording
from replique.corpus.line_logs import Header
from replique.corpus.records import tidy

LEFT_TO_RIGHT, RIGHT_TO_LEFT = "\u200e", "\u200f"  # an iPhone puts one before what it wrote itself
SAMPLE = 200  # lines from which a file's ways are judged

_GROUP_CHANGE = re.compile(
    rf"\s{wording('whatsapp.group_changes')}\b|\s[“«][^”»]*$|\s„[^“”]*$|「[^」]*$"
)
_ANY_SPACE = re.compile(r"(.{1,200}?):\s")
_MEDIA, _DOCUMENT = wording("whatsapp.media"), wording("whatsapp.document")
_FILE_NAME = re.compile(r".*\.[a-zA-Z]\w{1,3}(\s•.*)?")
_SHOWN_IN_CHAT = re.compile(r"\.(jpe?g|png|gif|webp|heic|mp4|mov|3gp|opus|m4a|aac)$", re.IGNORECASE)

# Words in angle brackets are the app's in any language, unless they look like <sigh> or like HTML.
_IN_ANGLES = r"<(?![a-z]+>)[^\W\d][^<>\n\d=/\"@:]{1,60}>"
_LEFT_OUT = re.compile(
    rf"(?P<known><(?i:{_MEDIA})>|<{_DOCUMENT}>.*)|{_IN_ANGLES}(?=[^\S\n]*(?:\n|$))"
)
_EDITED = re.compile(
    rf"<{wording('whatsapp.edited')}[.。]?>$"
    rf"|(?<=\s)(?!<[a-z]|<[A-Za-z]+>){_IN_ANGLES}$"  # a sentence, and not <T>
)
_ANDROID_FILE = re.compile(
    r"(?P<name>.{1,255}\.\w*)\s?[(（]"
    rf"(?:(?P<known>{wording('whatsapp.attached_after')})|[^\d()\n]{{2,40}})[)）][^\S\n]*(?=\n|$)"
)
_NAMED_BY_WHATSAPP = re.compile(r"[A-Z]{3}-\d{8}-WA\d+\.\w*|.*\.vcf")
_IPHONE_FILE = re.compile(
    rf"<\s?(?:{wording('whatsapp.attached_before')}\s?:\s|[^<>:：\n]{{1,30}}[:：]\s?(?=\d{{8}}-))"
    r"(?P<name>[^<>\n]{1,255}?)\s?>$"
)
_IPHONE_PLACEHOLDER = re.compile(
    rf"{_MEDIA}|(?P<document>(?:.{{1,255}}\.\w{{2,4}}\s(?:•.{{1,40}}\s)?)?{_DOCUMENT})"
)
_PLACE = re.compile(
    r"(?:.{1,200}\n){0,2}(?:.{1,200}[:：]\s?|(?<=\n))"
    r"https?://(?:maps\.google\.com/\?q=-?\d|foursquare\.com/v/)\S*"
)
# "POLL:", the question, then "OPTION: yes (2 votes)".
_POLL = re.compile(
    r"[^\sa-z:]{2,20}\s?[:：] ?\n(?s:.{1,600}?)\n[^\sa-z:]{2,20}\s?[:：].*[(（].*\d.*"
)
_OPENING_MENTIONS = re.compile(r"(?:@(?:\+?\d{7,}|\u2068\W{0,2}\+[\W\d]{7,25}?\u2069)[\s,:]*)+")


class Bodies:
    """Reads what follows the headers of one file."""

    def __init__(self, first: Header, lines: list[str]) -> None:
        self.may_be_iphone = first["close"][0] in "]:"
        self.marks = _marks(first, lines) if self.may_be_iphone else ()
        self.knows_wording = False  # a placeholder was found in a language that is listed
        rests = [line[first.end() :] for line in lines[:SAMPLE] if line[:4] == first[0][:4]]
        self.colon = max((": ", ":", "："), key=lambda x: _parts_sender(x, rests))

    def typed(self, header: Header, rest: str) -> tuple[str | None, str]:
        sender, colon, body = rest.partition(self.colon)
        if not colon or not _is_name(sender):
            # An editor may have changed the space after the name, or trimmed it.
            if not (parts := _ANY_SPACE.match(rest)) or not _is_name(parts[1]):
                return None, ""
            sender, body = parts[1], rest[parts.end() :]
        if self.marks and not body.isascii():
            if body.startswith(self.marks):
                return sender if header["start"] else None, ""
            body = self._before_mark(body, is_media=header["start"].endswith(self.marks))
        if body.startswith("@") and (mentions := _OPENING_MENTIONS.match(body)):
            body = body[mentions.end() :]
        text = tidy(body)
        if ":" in text or "：" in text:
            is_place = "//" in text and _PLACE.fullmatch(text)
            if is_place or ("\n" in text and _POLL.match(text)):
                return None, ""
        if ">" in text or ")" in text or "）" in text:
            text = self._without_media(text, is_marked=body.startswith(LEFT_TO_RIGHT))
        # An iPhone's export may have lost its marks on the way.
        if self.may_be_iphone and not self.marks and _IPHONE_PLACEHOLDER.fullmatch(text):
            self.knows_wording = True
            return sender, ""
        return sender, text

    def _before_mark(self, body: str, is_media: bool) -> str:
        """Remove what an iPhone added, in any language. A caption comes before it."""
        at = max(map(body.rstrip().rstrip("".join(self.marks)).rfind, self.marks))
        caption, added = body[:at], tidy(body[at:])
        if at < 0 or _IPHONE_FILE.search(tidy(body)):
            return body
        if added.startswith("<") and added.endswith(">"):  # the mark of an edit
            return self._before_mark(caption, is_media) if len(caption) < 4096 else caption
        if known := _IPHONE_PLACEHOLDER.fullmatch(added):
            return "" if known["document"] else caption
        if is_media:
            return "" if _FILE_NAME.fullmatch(tidy(caption)) else caption
        return body

    def _without_media(self, text: str, is_marked: bool) -> str:
        if text.endswith(">") and (edited := _EDITED.search(text, max(0, len(text) - 80))):
            text = text[: edited.start()].rstrip()
        if left_out := _LEFT_OUT.match(text):
            self.knows_wording |= bool(left_out["known"])
            caption = text[left_out.end() :].strip()
            is_file_name = _FILE_NAME.fullmatch(caption) and not re.search(r"[.!?]\s|//", caption)
            return "" if is_file_name else caption
        if text.endswith(">") and (file := _IPHONE_FILE.search(text, max(0, len(text) - 300))):
            caption = text[: file.start()].strip()
            return caption if _SHOWN_IN_CHAT.search(file["name"]) else caption.partition("\n")[2]
        file = _ANDROID_FILE.match(text)
        if file and (file["known"] or is_marked or _NAMED_BY_WHATSAPP.fullmatch(file["name"])):
            self.knows_wording |= bool(file["known"])
            return _android_caption(file["name"], text[file.end() :].strip())
        return text


def _android_caption(name: str, below: str) -> str:
    """A document's own name stands where a picture's caption would."""
    line, _, rest = below.partition("\n")
    is_its_name = _FILE_NAME.fullmatch(line.rstrip()) or name.startswith(f"{line}.")
    return rest if is_its_name and not _SHOWN_IN_CHAT.search(name) else below


def _marks(first: Header, lines: list[str]) -> tuple[str, ...]:
    """People type the right-to-left mark too, so it counts only where the phone used it."""
    in_headers = RIGHT_TO_LEFT in first[0] or "،" in first[0]
    opens_chat = f": {RIGHT_TO_LEFT}" in first.string and "WhatsApp" in first.string
    if in_headers or opens_chat or any(x.startswith(f"{RIGHT_TO_LEFT}[") for x in lines):
        marks: tuple[str, ...] = LEFT_TO_RIGHT, RIGHT_TO_LEFT
    else:
        marks = (LEFT_TO_RIGHT,)
    return marks if any(f" {mark}" in line for line in lines for mark in marks) else ()


def _parts_sender(colon: str, rests: list[str]) -> bool:
    """Say whether this is what follows the sender's name in the file, as ": " nearly always is."""
    parted = sum(colon in rest for rest in rests)
    return parted > sum(":" in rest or "：" in rest for rest in rests) / 2


@lru_cache(maxsize=4096)
def _is_name(sender: str) -> bool:
    """A notice may quote a text that holds a colon."""
    is_odd = len(sender) > 200 or re.search(r"^- |:\s|\n", sender) or sender.count('"') % 2
    return not is_odd and not _GROUP_CHANGE.search(sender)
