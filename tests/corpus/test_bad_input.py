from zipfile import ZipFile

import pytest

from replique.corpus import Selection, read
from replique.errors import RepliqueError

GOOD = '{"prompt": "a", "reply": "b"}\n'
THREAD = '{"participants": [], "messages": ['


@pytest.mark.parametrize(
    ("name", "content", "problem"),
    [
        ("a.jsonl", "", "is empty"),
        ("a.bin", bytes(range(256)) + bytes(99), "is not text"),
        ("a.txt", "Once upon a time, far away\n", "no known layout"),
        ("a.jsonl", GOOD + "\n{oops\n" + GOOD, "line 3: broken JSON"),
        ("a.jsonl", GOOD + '{"prompt": "a"}\n', "line 2: expected"),
        ("a.jsonl", GOOD + '{"prompt": "a", "reply": {}}\n', "line 2: expected a text"),
        ("a.json", THREAD + '{"sender_name": "A', "broken JSON"),
        ("a.json", THREAD + '{"content": 3}]}', "unexpected layout"),
        ("a.json", THREAD + "[" * 200_000, "nested too deeply"),
        ("a.jsonl", '{"prompt": ' + "[" * 200_000, "nested too deeply"),
        ("a.html", '<div class="_a6-g">' * 100_000, "nested over"),
        ("a.csv", "prompt,reply\na,b\nwell, yes,c\n", "line 3: more cells"),
        ("a.csv", 'prompt,reply\na,"b\nc,d\n', "line 2: a quoted cell"),
        ("a.csv", "prompt\na\n", "only one column"),
        ("a.jsonl", "# my pairs\n" + GOOD + GOOD, "line 1: broken JSON"),
        ("a.jsonl", '{"messages": [{"role": "asistant"}]}', "the role 'asistant'"),
        ("a.csv", "prompt,comment\na,b\n", "the columns are prompt, comment"),
        ("a.csv", "2024-01-01,Ann,hi\n2024-01-01,Bo,yo\n", "message log"),
        ("a.csv", "author,date,text\nAnn,soon,hi\n", "'soon' is not a date"),
        ("a.zip", b"PK\x03\x04 cut short", "cut short"),
        ("a.zip", {"message_1.json": THREAD + " " * (40 << 20)}, "inflates to 40 MB"),
        ("a.zip", {"photo.jpg": b"\xff"}, "no conversation"),
    ],
    ids=lambda value: str(value)[:20] if isinstance(value, str) else "",
)
def test_error_names_the_file_and_the_problem(save, name, content, problem):
    with pytest.raises(RepliqueError, match=f"{name}.*{problem}"):
        read(save(name, content))


def test_encrypted_zip(save):
    data = bytearray(save("a.zip", {"a.jsonl": GOOD}).read_bytes())
    data[data.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(RepliqueError, match=r"b\.zip: the zip is encrypted"):
        read(save("b.zip", bytes(data)))


def test_media_in_a_zip_is_never_opened(save, monkeypatch):
    path = save("a.zip", {"a.jsonl": GOOD, "b.JPG": b"x", "c.opus": b"x"})
    opened, real_open = [], ZipFile.open
    monkeypatch.setattr(
        ZipFile, "open", lambda zip, entry: opened.append(entry.filename) or real_open(zip, entry)
    )
    read(path)
    assert set(opened) == {"a.jsonl"}


@pytest.mark.parametrize(
    "choice",
    [
        {"since": "01/02/2024"},
        {"since": "2025-01-01", "until": "2024-01-01"},
        {"me": 3},
        {"pairing": "all"},
    ],
)
def test_bad_selection(choice):
    with pytest.raises(RepliqueError, match=next(iter(choice))):
        Selection(**choice)


@pytest.mark.parametrize(
    "source", [None, [], [("a", "b", "c")], [("a", ["b"])], "", "no-such-file"]
)
def test_bad_source(source):
    with pytest.raises(RepliqueError):
        read(source)


def test_an_export_without_messages_says_so_whoever_the_owner_is(tmp_path):
    (tmp_path / "a.csv").write_text("AuthorID,Author,Date,Content,Attachments,Reactions\n")
    with pytest.raises(RepliqueError, match="holds no typed message"):
        read(tmp_path / "a.csv", Selection(me="bo"))
