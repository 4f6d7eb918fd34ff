"""KakaoTalk's text export, from Windows, Android and the iPhone. The Mac's is a table."""

from collections.abc import Iterable, Iterator

from replique.corpus import line_logs
from replique.corpus.files import File
from replique.corpus.languages import Untyped, wording
from replique.corpus.line_logs import CLOCK, DAY, WORD, Log, any_of, first_lines, pattern
from replique.corpus.merging import without_copies
from replique.corpus.records import Tally, Thread, tidy
from replique.corpus.row_logs import Row

NAME = "KakaoTalk"
COLUMNS = ["date", "user", "message"]  # of the Mac's table

_WITH_YEAR = rf"(?=.{{0,30}}\d{{4}})(?P<day>{DAY})"
_WINDOWS_ROW = pattern(rf"\[(?P<sender>.{{1,80}}?)\]\s\[(?P<clock>{CLOCK})\]\s?")
_WINDOWS_DAY = pattern(rf"-{{5,}}\s{_WITH_YEAR}(?:\s{WORD})?\s-{{5,}}\s*$")
_WINDOWS_NOTICE = pattern(rf"{wording('kakaotalk.notices')}\.?\s*$")
_PHONE_ROW = pattern(
    rf"{_WITH_YEAR},?\s(?P<clock>{CLOCK})(?:,\s(?P<sender>.{{1,80}}?)\s:(?:\s|$)|[,:]\s|\s*$)"
)
_PHONE_DAY = pattern(rf"(?=\w+day,|.*요일\s*$){_WITH_YEAR}(?:\s{WORD})?\s*$")

_WINDOWS = Log(NAME, "kakaotalk", any_of(_WINDOWS_ROW, _WINDOWS_DAY, _WINDOWS_NOTICE))
_PHONE = Log(NAME, "kakaotalk", any_of(_PHONE_ROW, _PHONE_DAY))


def recognise(file: File) -> bool:
    return _log(file) is not None


def read(files: list[File], tally: Tally) -> Iterator[Thread]:
    threads = (line_logs.read(file, log, tally) for file in files if (log := _log(file)))
    return without_copies(threads, tally)


def typed_rows(rows: Iterable[Row], tally: Tally) -> Iterator[Row]:
    untyped = Untyped.of("kakaotalk")
    for row in rows:
        if reason := untyped.reason(tidy(row[2])):
            tally.dropped[reason] += 1
        else:
            yield row


def _log(file: File) -> Log | None:
    for at, line in enumerate(first_lines(file, 20)):
        if _WINDOWS_DAY.match(line) or (at == 0 and _WINDOWS_ROW.match(line)):
            return _WINDOWS
        if (row := _PHONE_ROW.match(line)) and row["sender"]:
            return _PHONE
    return None
