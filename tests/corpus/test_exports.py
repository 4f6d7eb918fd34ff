"""The layouts and traps that the cases do not show."""

from dataclasses import replace

import pytest

from replique.corpus import Selection, places, read
from replique.errors import RepliqueError

T = 1_710_000_000


def standard(*said, people=("Ann Lee", "Me")):
    rows = [
        {"sender_name": name, "timestamp_ms": (T + at) * 1000, "content": text}
        for at, (name, text) in enumerate(said)
    ]
    return {"participants": [{"name": name} for name in people], "messages": rows[::-1]}


def encrypted(*said, start):
    rows = [
        {"senderName": name, "timestamp": (T + at) * 1000, "text": text, "type": "text"}
        for at, (name, text) in enumerate(said, start)
    ]
    return {"participants": ["Me", "Ann Lee"], "threadName": "Ann Lee_1", "messages": rows}


@pytest.mark.parametrize(
    ("text", "is_notice"),
    [
        ("Ann called you.", True),
        ("You called Ann.", True),
        ("You missed a call from Ann.", True),
        ("Ann Lee unsent a message.", True),
        ('Ann voted for "Soup" in the poll.', True),
        ("Ann set the nickname for Me to Cap.", True),
        ("Ann a défini le surnom de Me sur Cap.", True),
        ("Ann vous a appelé.", True),
        ("a réagi 👍 à votre\u00a0message", True),
        ("You are now connected on Messenger", True),
        ("Ann hat dich angerufen.", True),
        ("Du hast einen Anruf von Ann verpasst.", True),
        ("Hat mit ❤ auf deine Nachricht reagiert", True),
        ("Ann envió un archivo adjunto.", True),
        ("Enviaste un archivo adjunto.", True),
        ("Ann reaccionó con 😂 a tu mensaje", True),
        ("Você enviou um anexo.", True),
        ("Curtiu uma mensagem", True),
        ("Reagiu com 👍 à sua mensagem", True),
        ("Ann ha inviato un allegato.", True),
        ("Hai inviato un allegato.", True),
        ("Du hast mich angerufen.", False),
        ("Enviaste una foto?", False),
        ("You called me.", False),
        ("You left the group", False),
        ("Mum sent an attachment.", False),
        ("Ann sent an attachment. Open it", False),
    ],
)
def test_messenger_notices_are_whole_messages(save, texts, text, is_notice):
    path = save("t.json", standard(("Ann Lee", "so"), ("Ann Lee", text), ("Me", "ok")))
    assert texts(path, me="Me") == [("so" if is_notice else f"so\n{text}", "ok")]


def test_a_sentence_about_the_sender_beside_media_is_a_notice_in_any_language(save, texts):
    thread = standard(("Ann Lee", "so"), ("Ann Lee", "Ann wysłała załącznik."), ("Me", "ok"))
    thread["messages"][1]["share"] = {"link": "https://example.com"}
    assert texts(save("t.json", thread), me="Me") == [("so", "ok")]


def test_encrypted_chat_continues_its_thread_without_repeats(save, texts):
    said = [("Ann Lee", "ok"), ("Me", "ok"), ("Ann Lee", "ok"), ("Me", "ok")]
    old = save("a.zip", {"messages/e2ee_cutover/ann_1/message_1.json": standard(*said[:3])})
    new = save("b.zip", {"Ann Lee_1.json": encrypted(*said[1:], start=1)})
    media = save("c.zip", {"messages/inbox/ann_1/photos/1.jpg": b"\xff"})
    assert texts([new, media, old], me="Me") == [("ok", "ok")] * 2
    assert any("secure_storage" in line for line in read(old, Selection(me="Me")).summary())


def test_messenger_2018_counts_seconds_and_leaves_the_owner_out(save, texts):
    rows = [
        {"sender_name": name, "timestamp": T + at, "content": text}
        for name, at, text in [
            ("Me", 60_000, "later"),
            ("Ann", 9, "c"),
            ("Me", 5, "b"),
            ("Ann", 0, "a"),
        ]
    ]
    path = save(
        "x.zip", {"messages/Ann_1/message.json": {"messages": rows, "participants": ["Ann"]}}
    )
    assert texts(path) == [("a", "b")]


def test_closed_accounts_are_not_taken_for_the_owner(save, texts):
    thread = standard(("Facebook user", "a"), ("Me", "b"), people=("Facebook user", "Me"))
    path = save("x.zip", {f"inbox/user_{n}/message_1.json": thread for n in (1, 2)})
    assert texts(path) == [("a", "b")] * 2


def test_instagram_edit_replaces_its_original(save, texts):
    thread = standard(("Ann Lee", "when?"), ("Me", "at fvie"), ("Me", "at five (edited)"))
    path = save("x.zip", {"your_instagram_activity/messages/inbox/a_1/message_1.json": thread})
    assert texts(path, me="Me") == [("when?", "at five")]


@pytest.mark.parametrize(
    ("classes", "date"),
    [
        (("pam _2lej", "_2lel", "_2let", "_2lem"), "8 May 2020, 21:14"),
        (("pam _a6-g", "_a6-h", "_a6-p", "_a6-o"), "mai 08, 2020 9:14:00 pm"),
        (("pam _a6-g", "_a6-h", "_a6-p", "_a6-o"), "Friday, May 8, 2020 at 2:14pm PDT"),
    ],
)
def test_messenger_html(save, classes, date):
    block, sender, body, stamp = (f'<div class="{name}">' for name in classes)
    page = "".join(
        f"{block}{sender}{name}</div>{body}<div><div></div><div>{text}</div><div>preview</div>"
        f'<div><ul class="_tqp"><li>👍Ann</li></ul></div></div></div>{stamp}{date}</div></div>'
        for name, text in [("Me", "b<br />c"), ("Ann", "a")]
    )
    path = save("x.zip", {"inbox/a_1/message_1.html": page, "posts/your_posts.html": page})
    assert [(p.prompt, p.reply, p.time) for p in read(path, Selection(me="Me")).pairs] == [
        ("a", "b\nc", 1_588_972_440)
    ]


def test_telegram_account(save, texts):
    def chat(number, kind):
        rows = [
            {"type": "message", "date": f"2020-01-0{number}T10:00:00", "from": None} | row
            for row in (
                {"from_id": f"user{number}", "text": "a"},
                {"from_id": "user9", "text": "theirs", "forwarded_from": None},
                {"from_id": "user9", "text": kind},
            )
        ]
        return {"type": kind, "id": number, "messages": rows}

    export = {
        "personal_information": {"user_id": 9},
        "chats": {"list": [chat(1, "personal_chat"), chat(2, "bot_chat")]},
        "left_chats": {"list": [chat(3, "private_group"), chat(4, "public_channel")]},
    }
    assert texts(save("result.json", export)) == [("a", "personal_chat"), ("a", "private_group")]


def test_discord_csv_parts_are_merged(save, texts):
    header, date = (
        "AuthorID,Author,Date,Content,Attachments,Reactions\n",
        "2026-03-08T19:00:0{}.1234567+01:00",
    )
    parts = [
        save("G - general [77] [part 2].csv", f"{header}2,me,{date.format(5)},b,,\n"),
        save(
            "G - general [77].csv",
            f"{header}1,ann,{date.format(1)},a,,\n1,ann,{date.format(2)},Pinned a message.,,\n",
        ),
    ]
    assert texts(parts, me="me") == [("a", "b")]


def test_folders_count_where_names_have_backslashes(save, texts, monkeypatch):
    def on_windows(path, zips):
        return [replace(x, name=x.name.replace("/", "\\")) for x in places.files_at(path, zips)]

    monkeypatch.setattr("replique.corpus.reading.files_at", on_windows)
    thread = standard(("Ann Lee", "a"), ("Me", "b"))
    path = save("your_instagram_activity/messages/inbox/a_1/message_1.json", thread)
    assert read(path, Selection(me="Me")).formats == ["Instagram"]
    header = "AuthorID,Author,Date,Content\n"
    one = save("one/general.csv", f"{header}1,ann,2026-03-08T19:00:00,a\n")
    other = save("other/general.csv", f"{header}2,Me,2026-03-08T19:00:01,b\n")
    assert texts([path, one, other], me="Me") == [("a", "b")]  # and none across the two servers


def test_slack_threads_stand_apart(save, texts):
    day = [
        {"user": "U1", "ts": "1.0", "thread_ts": "1.0", "text": "<@U2> in <#C1|dev>? &amp;lt;"},
        {"user": "U1", "ts": "2.0", "text": "lunch <!here>?"},
        {"user": "U2", "ts": "3.0", "thread_ts": "1.0", "text": "<https://example.com|this>"},
        {"user": "U2", "ts": "4.0", "text": "yes"},
    ]
    users = [{"id": "U1", "real_name": "Ann"}, {"id": "U2", "real_name": "Bo"}]
    path = save("x.zip", {"users.json": users, "dev/2026-01-01.json": day})
    assert texts(path, me="bo") == [("@Bo in #dev? &lt;", "this"), ("lunch @here?", "yes")]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('[{"ID": 1, "Timestamp": "2024-01-01", "Contents": "hi"}]', "only your own messages"),
        (standard(("Me", "hello")), "only Me writes"),
        (standard(("Ann Lee", "Ann called you.")), "dropped: notices"),
    ],
)
def test_export_without_pairs_names_the_cause(save, texts, content, cause):
    with pytest.raises(RepliqueError, match=cause):
        texts(save("export", content), me="Me")
