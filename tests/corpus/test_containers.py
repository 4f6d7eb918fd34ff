"""Gzip, workbooks, and what is said of the files that are not read."""

import gzip
import time
from datetime import datetime

import pytest
from xlsxwriter import Workbook

from replique.corpus import Selection, read
from replique.errors import SourceError

PAIRS = b'{"prompt": "a", "reply": "b"}\n'
CHAT = "13/01/2026, 10:00 - Ann: a\n13/01/2026, 10:00 - Me: b\n"
JPEG = b"\xff\xd8\xff\xe0" + b"pixels" * 99


@pytest.mark.parametrize(
    ("name", "data"), [("a.jsonl", PAIRS), ("a.csv", b"a,b\n"), ("chat.txt", CHAT.encode())]
)
def test_gzip_around_any_text(save, texts, name, data):
    packed = save(f"folder/{name}.gz", gzip.compress(data[:3]) + gzip.compress(data[3:]))
    zipped = save("a.zip", {packed.name: packed.read_bytes()})
    for source in (packed, packed.parent, zipped, save(f"folder/{name}", data).parent):
        assert texts(source, me="Me") == [("a", "b")]


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.gz", gzip.compress(PAIRS * 9)[:-9], "gzip file is damaged"),
        ("a.gz", gzip.compress(PAIRS * 30_000) * 3000, "past the limit of 300 times"),
        ("a.db", b"SQLite format 3\0" + bytes(99), "SQLite"),
        ("a", b"PAR1\x15\x04" + bytes(99), "Parquet"),
        ("a.tgz", gzip.compress(bytes(257) + b"ustar" + bytes(99)), "tar archive"),
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(99), "save it as xlsx"),
        ("a.zip", {"train.parquet": b"PAR1\x15\x04" + bytes(99)}, "Parquet"),
        ("a.jpg", JPEG, "is not text"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusal_is_quick_and_names_the_cause(save, name, content, problem):
    start = time.process_time()
    with pytest.raises(SourceError, match=f"{name}.*{problem}"):
        read(save(name, content))
    assert time.process_time() - start < 2


def workbook(path, **sheets):
    with Workbook(path, {"default_date_format": "dd/mm/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in rows.items() if isinstance(rows, dict) else enumerate(rows):
                sheet.write_row(at, 0, row)
    return path


def test_a_workbook_of_pairs(tmp_path, texts):
    rows = [["My pairs"], [], [None, "Question", "Answer"], [None, 'a; "b"\nc', 7], [1, "007", 1.5]]
    path = workbook(tmp_path / "a.xlsx", Notes=[["read me"]], Empty=[], Pairs=rows)
    assert texts(path) == texts(tmp_path) == [('a; "b"\nc', "7"), ("007", "1.5")]
    assert texts(workbook(tmp_path / "b", Bare=[["a;b", "c"], ["d;e", "f"]]))[0] == ("a;b", "c")


def test_a_workbook_that_is_a_log(tmp_path):
    rows = [["Date", "Author", "Text"], [datetime(2024, 2, 1, 23, 59), "Ann", "a"]]
    path = workbook(tmp_path / "a.xlsx", Log=[*rows, [datetime(2024, 2, 2, 0, 1), "Me", "b"]])
    (pair,) = read(path, Selection(me="Me")).pairs
    assert (pair.prompt, pair.reply, pair.time) == ("a", "b", 1_706_832_060)


def test_workbook_limits(tmp_path, save):
    far = {0: ["prompt", "reply"], 1_000_000: [None] * 16_000 + ["stray"]}
    with pytest.raises(SourceError, match="spans 16,001,016,001 cells"):
        read(workbook(tmp_path / "a.xlsx", Sheet=far))
    with pytest.raises(SourceError, match="inflates to 40 MB"):
        read(save("b.zip", {"xl/workbook.xml": " " * (40 << 20)}))
    with pytest.raises(SourceError, match="workbook is damaged"):
        read(save("c.zip", {"xl/workbook.xml": "<"}))


def test_a_picture_among_chosen_files_is_passed_over(save, texts):
    pictures = [save("a.jpg", JPEG), save("b", JPEG), save("c.vcf", "BEGIN:VCARD\n")]
    assert texts([*pictures, save("chat.txt", CHAT)], me="Me") == [("a", "b")]


def test_a_chat_that_is_not_read_is_named(save):
    entries = {
        "chat.txt": CHAT,
        "chat.md": "**10:00** Ann: a\n",
        "irc.log": "[10:05] <Ann> hi\n[10:06] <Me> yo\n",
        "more/log.csv": "author,text\nAnn,hi\n",
        "skype.txt": "Ann 13/01/2026 10:05\nhi\n\nMe 13/01/2026 10:06\nyo\n",
        "viber.html": "<html>" + '<p class="message">hi</p>' * 3,
        "shopping.txt": "eggs\nmilk\n",
    }
    summary = read(save("a.zip", entries), Selection(me="Me")).summary()
    unread = [line.split()[1].rpartition(".zip/")[2] for line in summary if "not read" in line]
    assert unread == ["irc.log", "more/log.csv", "skype.txt", "viber.html"]
    assert "Dropped: other files (2)" in summary
