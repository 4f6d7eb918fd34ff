import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from replique.corpus import Selection, hold_out, read
from replique.corpus.sources import cornell
from replique.errors import RepliqueError

PAIRS = [("Ça va ?", "NA"), ("Prix, œufs", "007")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", 'prompt,reply\r\nÇa va ?,NA\r\n"Prix, œufs",007\r\n'),
        ("a.csv", "My pairs;;\n\n;Réponse;QUESTION\n;NA;Ça va ?\n;;\n;007;Prix, œufs\n;x;\n"),
        ("a.csv", "sep=;\rprompt;reply\rÇa va ?;NA\rPrix, œufs;007"),
        ("a.csv", 'prompt, reply\nÇa va ?, NA\n"Prix, œufs", 007\n'),
        ("a.csv", 'Ça va ?,NA\n"Prix, œufs",007\n'),
        ("a.txt", "Ça va ?\tNA\tCC-BY 2.0\nPrix, œufs\t007\tCC-BY 2.0\n"),
        ("a.tsv", "English\tFrench\nÇa va ?\tNA\nPrix, œufs\t007\n"),
        (
            "a.jsonl",
            '{"prompt": "Ça va ?", "reply": "NA"}\n\n{"Prompt": "Prix, œufs", "Reply": "007"}',
        ),
        ("a.jsonl", '["Ça va ?", "NA"]\r["Prix, œufs", "007"]\r'),
        ("a.json", '[\n ["Ça va ?", "NA"],\n ["Prix, œufs", "007"]\n]'),
    ],
)
def test_pairs_as_people_save_them(save, texts, name, text, encoding):
    assert texts(save(name, text.encode(encoding))) == PAIRS


def test_quotes_in_a_data_set_are_text(save, texts):
    path = save("fra.txt", '"Look," she said.\t"Regarde"\n')
    assert texts(path.parent) == [('"Look," she said.', '"Regarde"')]


@pytest.mark.parametrize(
    "dates",
    [
        ("2024-02-01 23:59", "2024-02-02T00:01:00Z"),
        ("01/02/2024 23:59", "02/02/2024 00:01"),
        ("2/1/24 11:59 PM", "2/2/24 12:01 AM"),
        ("1 février 2024 23h59", "2 févr. 2024 0h01"),
        ("1706831940000", "1706832060000"),
    ],
)
def test_table_with_authors_is_a_message_log(save, dates):
    path = save("log.csv", "Date;Auteur;Message\n{};Ann;a\n{};Me;b\n".format(*dates))
    corpus = read(path, Selection(me="Me"))
    assert [(p.prompt, p.reply, p.time) for p in corpus.pairs] == [("a", "b", 1_706_832_060)]
    assert corpus.private


def test_aligned_files(save, texts):
    files = [save("questions.txt", "a\n\nc\u2028d\n"), save("answers.txt", "1\n2\n3\n")]
    assert texts(files) == texts(files[0].parent) == [("a", "1"), ("c\u2028d", "3")]
    assert len(read(files, keep_empty=True).pairs) == 3
    with pytest.raises(RepliqueError, match=r"3 lines .* has 1"):
        read([files[0], save("short.txt", "1\n")])


def test_dialogues_pair_every_speaker(save, texts):
    assert texts(save("d.txt", "a __eou__ b __eou__ c __eou__\n")) == [("a", "b"), ("b", "c")]
    turns = [
        {"speaker": speaker, "text": text} for speaker, text in zip("xyyx", "abcd", strict=True)
    ]
    assert texts([{"turns": turns}]) == [("a", "b\nc"), ("b\nc", "d")]
    assert texts([{"turns": turns}], me="X") == [("b\nc", "d")]


def test_openai_weight_zero_is_not_learned(texts):
    roles = ["user", "assistant"] * 2
    messages = [{"role": role, "content": text} for role, text in zip(roles, "abcd", strict=True)]
    messages[1]["weight"] = 0
    assert texts([{"messages": messages}]) == [("c", "d")]


def test_half_a_surrogate_pair_is_removed(save, texts):
    path = save("a.jsonl", r'{"prompt": "a\ud83d", "reply": "\ud83d\ude0a \\ud83d"}')
    assert texts(path) == texts([("a\ud83d", "😊 \\ud83d")]) == [("a", "😊 \\ud83d")]


@pytest.fixture
def cornell_zip(save):
    def rows(*rows):
        return "".join(cornell.SEPARATOR.join(row) + "\n" for row in rows).encode("cp1252")

    said = ["a", "b…", "c\t d", "e"]
    lines = rows(*((f"L{at}", f"u{at % 2}", "m0", "X", text) for at, text in enumerate(said)))
    return save(
        "served/films.zip",
        {
            "cornell movie-dialogs corpus/movie_lines.txt": lines,
            "cornell movie-dialogs corpus/movie_conversations.txt": rows(
                ("u0", "u1", "m0", "['L0', 'L1', 'L2', 'L3']")
            ),
            "__MACOSX/._movie_lines.txt": b"\0\5",
        },
    )


def test_cornell_pairings(cornell_zip, texts):
    assert texts(cornell_zip) == [("a", "b…"), ("b…", "c d"), ("c d", "e")]
    assert texts(cornell_zip, pairing="disjoint") == [("a", "b…"), ("c d", "e")]


def test_cornell_is_downloaded_checked_and_cached(cornell_zip, tmp_path, monkeypatch):
    handler = partial(SimpleHTTPRequestHandler, directory=cornell_zip.parent)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(cornell, "URL", f"http://127.0.0.1:{server.server_port}/films.zip")
        with pytest.raises(RepliqueError, match="checksum"):
            read("cornell")
        monkeypatch.setattr(cornell, "SHA256", hashlib.sha256(cornell_zip.read_bytes()).hexdigest())
        assert len(read("cornell").pairs) == 3
        server.shutdown()
    assert len(read("cornell").pairs) == 3


def chained(conversations, length):
    return [(f"{c}.{t}", f"{c}.{t + 1}") for c in range(conversations) for t in range(length)]


@pytest.mark.parametrize(
    "pairs",
    [
        chained(200, 5),
        chained(1, 1000),
        chained(3, 300),
        chained(1, 10),
        [(f"en{n % 400}", f"fr{n}") for n in range(1000)],
    ],
)
def test_no_held_out_text_is_in_training(pairs):
    train, valid = hold_out(read(pairs).pairs, seed=1)
    train_texts, valid_texts = (
        {t for p in part for t in (p.prompt, p.reply)} for part in (train, valid)
    )
    assert not train_texts & valid_texts
    assert 0.03 <= len(valid) / len(pairs) <= 0.1
    assert len(train) + len(valid) >= len(pairs) - 1


def test_held_out_pairs_are_capped_and_seeded():
    pairs = read(chained(25_000, 2)).pairs
    valid = hold_out(pairs, 0)[1]
    assert len(valid) == 2000
    assert valid == hold_out(pairs, 0)[1] != hold_out(pairs, 1)[1]


def test_an_instruction_comes_with_its_input(save, texts):
    rows = [
        {"instruction": "Translate to French", "input": "Hello", "output": "Bonjour"},
        {"instruction": "Count", "input": "", "output": "1", "history": [["Hi", "Yes?"]]},
    ]
    table = "instruction,input,output\nTranslate to French,Hello,Bonjour\nCount,,1\n"
    right = [("Translate to French\nHello", "Bonjour"), ("Count", "1")]
    assert texts(save("a.json", rows)) == texts(save("a.csv", table)) == right
    assert read(rows).pairs[1].earlier(2) == ["Hi", "Yes?"]
