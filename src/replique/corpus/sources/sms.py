"""The XML file of SMS Backup & Restore: all of a phone's text and picture messages."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from xml.parsers import expat

from replique.corpus import dates
from replique.corpus.files import MB, File
from replique.corpus.languages import Untyped
from replique.corpus.merging import in_time_order
from replique.corpus.records import ME, MEDIA, Message, Tally, Thread, tidy

NAME = "SMS Backup & Restore"
RECEIVED, SENT, FROM = "1", "2", "137"
LOCAL_DIGITS = 7  # that a number has however it is written

# An emoji is written as two halves, and a control character as itself. Neither is XML.
_ILLEGAL = r"&#(?:5[5-7]\d{3}|[0-8]|1[124-9]|2\d|3[01]);"
_ILLEGAL_RUN = re.compile(f"{_ILLEGAL}(?:{_ILLEGAL})*")

Chat = frozenset[str]  # the other people's numbers


def recognise(file: File) -> bool:
    return file.head.lstrip().startswith("<") and bool(re.search(r"<smses\b", file.head))


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    phone = _Phone(tally)
    parts: dict[Chat, list[list[Message]]] = defaultdict(list)
    for file in files:
        chats: dict[Chat, list[Message]] = defaultdict(list)
        for numbers, messages in phone.read(file).items():
            chats[numbers - phone.own_numbers or numbers] += messages
        for numbers, messages in chats.items():
            parts[numbers].append(messages)
    for numbers, its_parts in parts.items():
        messages = in_time_order(its_parts, tally)
        speakers = {ME, *numbers, *(message.speaker for message in messages)}
        people = {speaker: (phone.names.get(speaker, speaker),) for speaker in sorted(speakers)}
        title = ", ".join(sorted(people[number][0] for number in numbers))
        yield Thread(NAME, title, messages, dict(people), owner=ME)


class _Phone:
    """Follows the elements of its backups, as the parser meets them."""

    def __init__(self, tally: Tally) -> None:
        self.names: dict[str, str] = {}
        self.own_numbers: set[str] = set()
        self._tally, self._untyped = tally, Untyped.of("imessage")
        self._by_ending: dict[str, list[str]] = defaultdict(list)
        self._chat = cache(self._numbers)
        self._chats: dict[Chat, list[Message]] = {}
        self._mms: dict[str, str] = {}

    def read(self, file: File) -> dict[Chat, list[Message]]:
        def refuse_entities(*_: object) -> None:
            raise file.error("the XML declares entities, which no backup does; make it again")

        self._chats = defaultdict(list)
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = refuse_entities
        try:
            with file.stream() as text:
                piece = "".join(text.readlines(MB)).lstrip()
                while piece:
                    parser.Parse(_ILLEGAL_RUN.sub(_legal, piece))
                    piece = "".join(text.readlines(MB))
            parser.Parse("", True)
        except expat.ExpatError as error:
            problem = f"broken XML ({expat.ErrorString(error.code)}); make the backup again"
            raise file.error(problem, error.lineno) from None
        except (KeyError, ValueError):
            problem = "a message has no date in milliseconds; make the backup again"
            raise file.error(problem, parser.CurrentLineNumber) from None
        return self._chats

    def _start(self, tag: str, fields: dict[str, str]) -> None:
        if tag == "sms":
            self._add(fields, fields.get("type"), fields.get("body", ""))
        elif tag == "mms":
            self._mms = fields | {"body": ""}
        elif tag == "part" and fields.get("ct") == "text/plain" and self._mms:
            self._mms["body"] += fields.get("text", "").removeprefix("null") + "\n"
        elif tag == "addr" and fields.get("type") == FROM:
            self._mms["from"] = self._number(fields.get("address", ""))

    def _end(self, tag: str) -> None:
        if tag == "mms":
            box = self._mms.get("msg_box")
            if box == SENT and "from" in self._mms:
                self.own_numbers.add(self._mms["from"])
            self._add(self._mms, box, self._mms["body"])

    def _add(self, fields: dict[str, str], box: str | None, body: str) -> None:
        text = tidy(body)
        if box not in (RECEIVED, SENT):
            self._tally.dropped["drafts and messages that were not sent"] += 1
        elif reason := self._untyped.reason(text) if text not in ("", "null") else MEDIA:
            self._tally.dropped[reason] += 1
        else:
            chat = self._chat(fields.get("address", ""), fields.get("contact_name", ""))
            speaker = ME if box == SENT else fields.get("from") or min(chat)
            self._chats[chat].append(Message(speaker, text, dates.from_count(int(fields["date"]))))

    def _numbers(self, addresses: str, contact: str) -> Chat:
        numbers = frozenset(map(self._number, addresses.split("~")))
        if len(numbers) == 1 and tidy(contact) not in ("", "null", "(Unknown)"):
            self.names[min(numbers)] = tidy(contact)
        return numbers

    def _number(self, address: str) -> str:
        """Give one spelling to a number that comes with and without its country's code."""
        digits = re.sub(r"[\s()+.-]", "", address).lstrip("0")
        if not digits.isdigit() or len(digits) < LOCAL_DIGITS:
            return address.strip() or "Unknown"
        alike = self._by_ending[digits[-LOCAL_DIGITS:]]
        for known in alike:
            if known.endswith(digits) or digits.endswith(known):
                return known
        alike.append(digits)
        return digits


def _legal(run: re.Match[str]) -> str:
    codes = map(int, re.findall(r"\d+", run[0]))
    halves = b"".join(code.to_bytes(2, "big") for code in codes if code >= ord(" "))
    return halves.decode("utf-16-be", "ignore")
