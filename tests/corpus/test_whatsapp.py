from datetime import UTC, datetime, timedelta
from itertools import groupby, pairwise
from time import process_time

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


@pytest.mark.parametrize(
    ("header", "line", "left"),
    [
        # Listed languages, by their wording.
        (ANDROID, "Ann: Se eliminó este mensaje.", ""),
        (ANDROID, "Ann: Пропущенный аудиозвонок", ""),
        (ANDROID, "Ann: 这条消息已被删除。", ""),
        (ANDROID, "Ann: यह मैसेज डिलीट कर दिया गया है", ""),
        (ANDROID, "Ann: <मीडिया के बिना>\nदेखो", "देखो"),
        (ANDROID, "Ann: Plano.pdf (arquivo anexado)\nPlano.pdf", ""),
        (ANDROID, "Ann: tamam <Bu mesaj düzenlendi>", "tamam"),
        (IPHONE, "Ann: 画像は含まれていません", ""),
        (IPHONE, "Ann: Plan.pdf • 2 Seiten Dokument weggelassen", ""),
        (ANDROID, "Ann:\xa0IMG-1.jpg (Datei angehängt) \nschau: da", "schau: da"),
        # Any language, by their shape.
        (ANDROID, "Ann: <Pominięto multimedia>\npatrz", "patrz"),
        (ANDROID, "Ann: <ไม่ได้แนบสื่อ>", ""),
        (ANDROID, "Ann: <Media omitted>\nPlan.pdf", ""),
        (ANDROID, "Ann: VID-20260314-WA0004.mp4 (bifogad fil)\ntitta", "titta"),
        (ANDROID, "Ann: \u200ePlan.pdf (liitetiedosto)\nPlan.pdf", ""),
        (ANDROID, "Ann: jutro <Ta wiadomość została edytowana>", "jutro"),
        (ANDROID, "Ann: sijainti: https://maps.google.com/?q=60.1,24.9", ""),
        (ANDROID, "Ann: ANKIETA:\nPizza?\nOPCJA: tak (1 głos)\nOPCJA: nie (0 głosów)", ""),
        (ANDROID, "Ann hat den Gruppennamen zu „Reise: 2026“ geändert", ""),
        (IPHONE, "Ann: Kafé (Oslo, Norge): https://foursquare.com/v/4e89", ""),
        (IPHONE, "Ann: ja \u200e<Denne meldingen ble redigert>", "ja"),
        ("\u200e" + IPHONE, "Ann: se \u200e<vedlagt: 00000012-PHOTO-2026.jpg>", "se"),
        ("\u200e" + IPHONE, "Ann: se \u200ebilde utelatt \u200e<Redigert>", "se"),
        ("\u200e" + IPHONE, "Ann: CV.pdf • \u200e2 หน้า \u200eละเว้นเอกสาร", ""),
        # What people type.
        (ANDROID, "Ann: <sigh>", "<sigh>"),
        (ANDROID, "Ann: <3 you >_>", "<3 you >_>"),
        (ANDROID, "Ann: use List <String>", "use List <String>"),
        (ANDROID, "Ann: see notes.txt (the new one)", "see notes.txt (the new one)"),
        (
            ANDROID,
            "Ann: Diese Nachricht wurde gelöscht, oder?",
            "Diese Nachricht wurde gelöscht, oder?",
        ),
        (ANDROID, "Ann: @\u2068+49 155 0000001\u2069 @4915500000002, hi", "hi"),
        (IPHONE, "Ann: \u200fשלום", "שלום"),
    ],
)
def test_notices_go_in_any_language(save, texts, header, line, left):
    test_only_typed_text_is_kept(save, texts, header, line, left)


@pytest.mark.parametrize(
    "pasted",
    [
        "[09:00, 12/01/2026] Ann: hi",
        "[12/01/2026, 09:00:00] Ann: hi",
        "14.01.26 18:00 - Dinner: at mine",
        "14/01/2026, 18:00 sharp - Dinner: at mine",
    ],
)
def test_a_pasted_header_stays_in_its_message(save, texts, pasted):
    chat = f"{ANDROID}Ann: look\n{pasted}\n{ANDROID}Me: ok\n"
    assert texts(save("chat.txt", chat), me="Me") == [(f"look\n{pasted}", "ok")]


@pytest.mark.parametrize(
    "later",
    [
        "14/01/2026, 6:10 pm - ",
        "1/14/26, 6:10 PM - ",
        "1/14/2026, 6:10 PM - ",
        "[14.01.26, 18:10:00] ",
    ],
)
def test_headers_may_change_their_shape(save, texts, later):
    chat = f"{ANDROID}Ann: a\n{ANDROID}Me: b\n{later}Encrypted.\n{later}Ann: c\n{later}Me: d\n"
    assert texts(save("chat.txt", chat), me="Me") == [("a", "b"), ("c", "d")]


def test_no_space_after_the_name(save, texts):
    chat = f"{ANDROID}Ann:at 9: ok?\n{ANDROID}Me:yes\n{ANDROID}Ann:good\n"
    assert texts(save("chat.txt", chat), me="Me") == [("at 9: ok?", "yes")]


def test_a_line_that_recurs_in_an_unlisted_language_is_shown(save):
    def notes(*lines, **choice):
        chat = "".join(f"{ANDROID}Ann: {line}\n{ANDROID}Me: tak\n" for line in ("no?", *lines))
        summary = read(save("chat.txt", chat), Selection(me="Me", **choice)).summary()
        return [line for line in summary if "recurs" in line]

    deleted = ["Ta wiadomość została usunięta"] * 3
    assert '"Ta wiadomość została usunięta" recurs 3 times' in notes(*deleted)[0]
    assert not notes(*deleted, "<Media omitted>")  # so the phone is in English, and this is typed
    assert not notes(*deleted, keep_out="została usunięta")


def test_many_exports_take_linear_time(save):
    def seconds(files):
        for number in range(files):
            days = (f"13/01/2026, {number // 60:02}:{number % 60:02} - " for _ in range(30))
            chat = "".join(f"{day}Ann: a {number}\n{day}Me: b {number}\n" for day in days)
            folder = save(f"{files}/{number}.txt", chat).parent
        start = process_time()
        assert len(read(folder, Selection(me="Me")).pairs) == 30 * files
        return process_time() - start

    assert seconds(600) < 25 * seconds(60)
