from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from replique.corpus import Selection, read
from replique.errors import RepliqueError

HEADERS = [
    "{t.month}/{t.day}/{t:%y}, {hour}:{t:%M}\u202f{t:%p} - ",
    "{t:%d/%m/%Y, %H:%M} - ",
    "{t:%d.%m.%y %H.%M} - ",
    "{t:%Y-%m-%d}, {hour}:{t:%M}\u00a0{spanish} - ",
    "[{t:%d/%m/%Y %H:%M:%S}] ",
    "[{t.month}/{t.day}/{t:%y}, {hour}:{t:%M:%S %p}] ",
    "{t:%d/%m/%Y, %H:%M:%S}: ",
]
LINES = [
    "ok",
    "Note: no nuts",
    "[aside]",
    "1/2/26, 9:00 is late",
    "a\u2028b\x85c",
    "é 👨‍👩‍👧",
    "a - b",
]
typed = st.lists(st.sampled_from([*LINES, ""]), max_size=3).map(lambda more: ["so", *more, "x"])
minutes = st.sampled_from([0, 1, 50, 360, 361, 2000])
chats = st.lists(st.tuples(st.sampled_from(["Me", "Ann 🌻", "Bo"]), typed, minutes), max_size=25)


@settings(
    derandomize=True,
    max_examples=150,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(chats, st.sampled_from(HEADERS), st.sampled_from(["\n", "\r\n"]))
def test_any_chat_in_any_dialect_follows_the_pairing_rule(save, chat, header, line_end):
    t, lines, conversations = datetime(2025, 12, 30, 23, 58, tzinfo=UTC), [], [[]]
    for name, text, gap in [("Bo", ["hi"], 0), ("Me", ["yes"], 0), *chat]:
        t += timedelta(minutes=gap)
        spanish = "a. m." if t.hour < 12 else "p. m."
        start = header.format(t=t, hour=t.hour % 12 or 12, spanish=spanish)
        lines += [f"{start}{name}: {text[0]}", *text[1:]]
        if gap > 360:
            conversations.append([])
        conversations[-1].append((name, "\n".join(text), t.timestamp()))

    expected = []
    for conversation in conversations:
        turns = [list(run) for _, run in groupby(conversation, lambda message: message[0])]
        expected += [
            ("\n".join(m[1] for m in before), "\n".join(m[1] for m in mine), mine[0][2])
            for before, mine in pairwise(turns)
            if mine[0][0] == "Me"
        ]
    pairs = read(save("chat.txt", line_end.join(lines)), Selection(me="Me")).pairs
    assert [(pair.prompt, pair.reply, pair.time) for pair in pairs] == expected


ANDROID, IPHONE = "13/01/2026, 10:00 - ", "[13/01/2026 10:00:00] "


@pytest.mark.parametrize(
    ("header", "line", "left"),
    [
        (ANDROID, "Ann: IMG-1.jpg (file attached)\nlook", "look"),
        (ANDROID, "Ann: \u200eIMG-1.jpg (fichier joint)\nregarde", "regarde"),
        (ANDROID, "Ann: <Médias omis>\nregarde", "regarde"),
        (ANDROID, "Ann: DOC-1.pdf (file attached)\nPlan.pdf", ""),
        (ANDROID, 'Ann changed the group name to "Trip: 2026"', ""),
        (ANDROID, "Ann: location: https://maps.example.com/?q=1,2", ""),
        (ANDROID, "Ann: location: my place", "location: my place"),
        (ANDROID, "Ann: image omitted", "image omitted"),
        (ANDROID, "Ann: Waiting for this message…", ""),
        (ANDROID, "~\u202fAnn: hi @\u2068Bo\u2069", "hi @Bo"),
        ("\u200e" + IPHONE, "Ann: Plan.pdf • \u200e3 pages \u200edocument omitted", ""),
        ("\u200e" + IPHONE, "Ann: Plan.pdf • 3 pages \u200e<attached: 01-Plan.pdf>", ""),
        ("\u200e" + IPHONE, "Ann: look \u200e< pièce jointe : 01-PHOTO.jpg >", "look"),
        ("\u200e" + IPHONE, "Ann: schau \u200eBild weggelassen", "schau"),
    ],
)
def test_only_typed_text_is_kept(save, texts, header, line, left):
    plain = header.lstrip("\u200e")
    chat = f"{plain}Ann: so\n{header}{line}\n{plain}Me: ok\n"
    assert texts(save("chat.txt", chat), me="Me") == [(f"so\n{left}".strip(), "ok")]


def test_a_clock_that_runs_backwards_keeps_file_order(save, texts):
    chat = "26/10/2025, 02:59 - Ann: late\n26/10/2025, 02:01 - Me: again\n"
    assert texts(save("chat.txt", chat), me="Me") == [("late", "again")]


def test_a_chat_exported_twice_is_read_once(save, texts):
    chat = f"{ANDROID}Ann: a\n{ANDROID}Me: b\n"
    both = [save("new.txt", f"{chat}{ANDROID}Ann: c\n{ANDROID}Me: d\n"), save("old.txt", chat)]
    assert texts(both, me="Me") == [("a", "b"), ("c", "d")]


def test_owner_is_asked_for_or_else_the_names_are_listed(save):
    path = save("chat.txt", f"{ANDROID}Ann: a\n{ANDROID}Bo: b\n{ANDROID}Ann: c\n")
    with pytest.raises(RepliqueError, match=r"Ann \(2\), Bo \(1\).*`me`"):
        read(path)
    with pytest.raises(RepliqueError, match=r"nobody is called 'Cy'.*Ann \(2\)"):
        read(path, Selection(me="Cy"))
    assert [
        pair.reply for pair in read(path, ask=lambda counts: min(counts, key=counts.get)).pairs
    ] == ["b"]


def test_threads_and_dates_can_be_chosen(save, texts):
    files = [
        save(f"{name}.txt", f"{day}/01/2026, 23:00 - {name}: a\n{day}/01/2026, 23:01 - Me: {name}")
        for name, day in (("Zoé", 13), ("Bo", 14))
    ]
    assert texts(files, threads="zoe") == texts(files, until="2026-01-13") == [("a", "Zoé")]
    assert texts(files, since="2026-01-14") == [("a", "Bo")]
    with pytest.raises(RepliqueError, match="between `since` and `until`"):
        texts(files, since="2027-01-01")
    with pytest.raises(RepliqueError, match="no thread's title holds 'Cy'"):
        texts(files, threads="Cy")
