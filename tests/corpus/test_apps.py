"""LINE, KakaoTalk, iMessage, Signal, SMS, Google Chat and logs, beyond their cases."""

import json

import pytest

from replique.corpus import Selection, read
from replique.errors import SourceError

LINE = """[LINE] Chat history with Mei Lin
Saved on: 11/20/2025, 10:00

Sun, 11/02/2025
11:45PM\tMei Lin\t"Two dates:
2025/11/08

09:00\tor ""later""?"
11:46PM\tJo\t[Sticker]
11:46PM\t\tJo unsent a message.
11:47PM\tJo\t☎ Call time 0:15

Mon, 11/03/2025
12:05AM\tJo\t"Later" then
8:00AM\tMei Lin\t[รูป]
8:01AM\tMei Lin\tMorning
9:00PM\tJo\tNight
"""
LINE_TAIWAN = """[LINE] 與小美的聊天記錄
儲存日期： 2024/01/06 10:00

2024/01/05（週五）
上午09:15\t小美\t早安
上午09:16\t阿明\t[貼圖]
上午09:16\t阿明\t早~
上午09:17\t小美已收回訊息
上午09:18\t小美\t吃了嗎
下午09:20\t阿明\t到家了
"""
LINE_DESKTOP = """2025.02.15 Saturday
17:20 Mei Lin Are we on?
17:21 Jo Park Stickers
17:22 Jo Park Yes, plan:
09:00 meet at the gate
17:23 Mei Lin Photos
17:24 Mei Lin Good
17:25 Jo Park See you
"""
KAKAO_ANDROID = """민재 님과 카카오톡 대화
저장한 날짜 : 2025년 10월 11일 오후 7:08

2025년 10월 10일 오전 10:09
2025년 10월 10일 오전 10:09, 민재님이 들어왔습니다.
2025년 10월 10일 오전 10:09, 민재 : 언제 와?
2025년 10월 10일 오전 10:10, 회원님 : 이모티콘
2025년 10월 10일 오전 10:10, 회원님 : 곧 : 열 시
반쯤
2025년 10월 10일 오전 10:11, 민재 : 알았어
2025년 10월 10일 오후 10:12, 회원님 : 잘 자
"""
KAKAO_IPHONE = """Talk_2025.10.24 09:00-1.txt
저장한 날짜 : 2025. 10. 24. 오전 9:00

2025년 10월 23일 목요일
2025. 10. 23. 오후 11:44: 민재님이 Jo님을 초대했습니다.
2025. 10. 23. 오후 11:44, 민재 : 자?

2025년 10월 24일 금요일
2025. 10. 24. 오전 12:01, Jo : 삭제된 메시지입니다.
2025. 10. 24. 오전 12:02, Jo : 아니
"""
KAKAO_ENGLISH = """KakaoTalk Chats with Min
Date Saved : Oct 26, 2026 at 7:08 PM

Sunday, July 19, 2026
Jul 19, 2026 at 5:03 PM, Min : Dinner?
Jul 19, 2026 at 5:03 PM, Min : Photo

Monday, July 20, 2026
Jul 19, 2026 at 5:04 PM, Jo : Yes
"""
KAKAO_WINDOWS = """--------------- Saturday, March 1, 2025 ---------------
[Min] [12:01 PM] 왔어?
서아님이 나갔습니다.
[Jo] [12:02 PM] 사진 3장
[Jo] [12:02 PM] 응
"""
IMESSAGE = """May 17, 2022  5:20:00 PM You named the conversation Us

May 17, 2022  5:29:42 PM
+15555550101
Bring the tent?

And pegs
Sent with Slam
    May 17, 2022  5:31:00 PM
    Me
    Both packed

May 17, 2022  5:30:00 PM
+15555550101
/Users/jo/Library/Messages/Attachments/ab/01/IMG 1.heic
Tapbacks:
Loved by Me

May 17, 2022  5:31:00 PM (Read by them after 1 minute, 2 seconds)
Me
Both packed
This message responded to an earlier message.

May 17, 2022  5:32:00 PM
+15555550101
GamePigeon message:
Your move.

May 17, 2022  5:32:30 PM
+15555550101
When?

May 17, 2022  5:33:00 PM
Me
May 17, 2022  5:33:00 PM At fvie
Edited 4 seconds later: At five

May 17, 2022  5:34:00 PM
Me
You unsent this message part 5 seconds after sending!

"""
SIGNAL = """[2019-05-29, 15:04] Ines: Which one?
[2019-05-29, 15:05] Me: Outgoing call
[2019-05-29, 15:05] Me: 

> Which one?
> Pick

The blue[plan (1).pdf](./media/plan%20(1).pdf)  
[2019-05-29, 15:06] Me: 
(( 🐙 ))
[2019-05-29, 15:07] Me: (Voice message not exported)
"""  # noqa: W291


@pytest.mark.parametrize(
    ("app", "me", "export", "right"),
    [
        ("LINE", None, LINE, [('Two dates:\n2025/11/08\n\n09:00\tor "later"?', '"Later" then')]),
        ("LINE", None, LINE_TAIWAN, [("早安", "早~")]),
        (
            "LINE",
            "Jo Park",
            LINE_DESKTOP,
            [("Are we on?", "Yes, plan:\n09:00 meet at the gate"), ("Good", "See you")],
        ),
        (
            "LINE",
            None,
            "[LINE] Chat history with Mei\n2025.02.15 Saturday\n"
            "10:00 Mei Do we need figs?\n10:01 Jo Yes\n10:02 Mei Do we need tea?\n10:03 Jo No\n",
            [("Do we need figs?", "Yes"), ("Do we need tea?", "No")],
        ),
        ("KakaoTalk", None, KAKAO_ANDROID, [("언제 와?", "곧 : 열 시\n반쯤")]),
        ("KakaoTalk", "Jo", KAKAO_IPHONE, [("자?", "아니")]),
        ("KakaoTalk", None, KAKAO_ENGLISH, [("Dinner?", "Yes")]),
        ("KakaoTalk", "Jo", KAKAO_WINDOWS, [("왔어?", "응")]),
        (
            "message log",
            "Jo",
            "Date,User,Message\n2026-07-19 17:03:00,민재,봐\n2026-07-19 17:04:00,Jo,사진\n"
            "2026-07-19 17:05:00,Jo,응\n",
            [("봐", "응")],
        ),
        (
            "iMessage",
            None,
            IMESSAGE,
            [("Bring the tent?\n\nAnd pegs", "Both packed"), ("When?", "At five")],
        ),
        ("Signal", None, SIGNAL, [("Which one?", "The blue")]),
        (
            "WhatsApp",
            "Jo",
            "[2026-04-11 09:00:05] Åsa: Fika?\n[2026-04-11 09:01:05] Jo: Ja\n",
            [("Fika?", "Ja")],
        ),
    ],
    ids=lambda value: str(value)[:12],
)
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_export_gives_its_pairs(save, app, me, export, right, line_end):
    corpus = read(save("export.txt", export.replace("\n", line_end)), Selection(me=me))
    assert [(pair.prompt, pair.reply) for pair in corpus.pairs] == right
    assert corpus.formats == [app] and corpus.private


def test_signal_in_both_formats_is_read_once(save):
    rows = [
        {"date": f"2019-05-29T15:0{at}:00", "sender": who, "body": text, "quote": "", "sticker": ""}
        for at, (who, text) in enumerate([("Ines", "Which one?"), ("Me", "The blue")])
    ]
    both = {"Ines/chat.md": SIGNAL, "Ines/data.json": "\n".join(map(json.dumps, rows))}
    corpus = read(save("signal.zip", both))
    assert [(p.prompt, p.reply) for p in corpus.pairs] == [("Which one?", "The blue")]
    assert list(corpus.threads) == ["Ines"]


def sms(address, minute, box, body):
    date = 1_770_000_000_000 + minute * 60_000
    return f'<sms address="{address}" date="{date}" type="{box}" body="{body}"/>'


def mms(address, minute, box, sender, body):
    return (
        f'<mms address="{address}" date="{1_770_000_000_000 + minute * 60_000}" msg_box="{box}">'
        '<parts><part ct="application/smil" text="&lt;smil/&gt;"/><part ct="image/png"/>'
        f'<part ct="text/plain" text="{body}"/></parts>'
        f'<addrs><addr address="{sender}" type="137"/></addrs></mms>'
    )


def test_sms_threads_follow_numbers_however_they_are_written(save, texts):
    ann, bo, mine = "+33639980001", "+33639980002", "+33639980009"
    rows = [
        sms(ann, 0, 1, "Here?&#0;"),
        sms("+13125550110", 1, 1, "Wrong town"),
        sms("06 39 98 00 01", 2, 2, "Liked “Here?”"),
        sms("+12025550110", 3, 2, "Hello"),
        mms(f"{ann}~{bo}~{mine}", 4, 1, bo, "All in?"),
        mms(f"{bo}~{ann}", 5, 2, mine, "Yes"),
        mms("0639980001", 2, 2, mine, "Almost"),
    ]
    backup = f"<smses>{''.join(rows)}</smses>"
    twice = [save("old.xml", backup), save("new.xml", backup)]
    assert texts(twice) == [("Here?", "Almost"), ("All in?", "Yes")]
    assert "3998" not in "".join(read(twice).summary())


@pytest.mark.parametrize(
    ("xml", "problem"),
    [
        ('<!DOCTYPE a [<!ENTITY b "bbb">]><smses>&b;</smses>', "declares entities"),
        ("<smses>\n<sms address=", "line 2: broken XML"),
        ('<smses><sms type="1" body="a" date="today"/></smses>', "no date in milliseconds"),
    ],
)
def test_bad_xml(save, xml, problem):
    with pytest.raises(SourceError, match=problem):
        read(save("sms.xml", xml))


def test_google_chat_in_another_language(save, texts):
    def row(name, text, kind="Human", **date):
        creator = {"name": name, "email": f"{name}@example.org", "user_type": kind}
        return {"creator": creator, "text": text, **date}

    rows = [
        row("Ann", "a", created_date="2026年5月29日星期五 UTC 03:00:29"),
        row("Helper", "beep", "Bot", created_date="2026年5月29日星期五 UTC 03:00:30"),
        row("Jo", "b", updated_date="2026年6月2日星期二 UTC 10:00:00"),
    ]
    takeout = {
        "Groups/DM 1/messages.json": {"messages": rows},
        "Users/User 1/user_info.json": {"user": rows[2]["creator"]},
    }
    assert texts(save("takeout.zip", takeout)) == [("a", "b")]


LOG = [
    {"From": "Ann", "sent_at": "2026-01-13 10:00", "message": "Hi. Call 06 39 98 12 34"},
    {"From": "Jo", "sent_at": "2026-01-13 10:01", "message": None},
    {"From": {"id": 7, "name": "Jo"}, "sent_at": 1768298520, "message": "ok", "replies": 0},
]
ALONE = [{"From": "Cy", "sent_at": "2026-01-13 10:01:30", "message": "elsewhere"}]


@pytest.mark.parametrize(
    "log",
    [
        LOG,
        LOG[::-1],
        [row | {"reply": None} for row in LOG[:2]] + [LOG[2] | {"reply": "17"}],
        "\n".join(map(json.dumps, LOG)),
        {"title": "Ann", "messages": LOG},
        {"chats": [{"name": "Cy", "messages": ALONE}, {"name": "Ann", "messages": LOG}]},
        [row | {"chat": "a"} for row in LOG] + [row | {"chat": "b"} for row in ALONE],
    ],
)
def test_a_message_log_in_json(save, texts, log):
    assert texts(save("log.json", log), me="Jo") == [("Hi.", "ok")]


def test_sharegpt_leaves_tools_out(save, texts):
    said = [("human", "Rain?"), ("function_call", "{}"), ("observation", "wet"), ("gpt", "Yes")]
    record = {"conversations": [{"from": role, "value": text} for role, text in said]}
    assert texts(save("data/a.jsonl", record).parent) == texts([record]) == [("Rain?", "Yes")]


def telegram_page(title, *rows):
    def block(number, sender, text, answered=None):
        if sender is None:
            return f'<div class="message service" id="message{number}"><div>{text}</div></div>'
        name = f'<div class="from_name">{sender} <span>via @gif</span></div>' if sender else ""
        link = f'<div class="reply_to details">In reply to <a href="#go_to_message{answered}">'
        return (
            f'<div class="message default" id="message{number}"><div class="pull_right date '
            f'details" title="01.02.2026 10:00:{number:02}">10:00</div>{name}'
            f'{link + "this</a></div>" if answered else ""}<div class="text">{text}</div></div>'
        )

    return (
        '<div class="page_wrap"><div class="page_header"><div class="text bold">'
        f'{title}</div></div><div class="history">{"".join(block(*row) for row in rows)}'
    )


def test_telegram_pages_come_in_order(save, texts):
    pages = {
        "messages.html": telegram_page("Ann", (1, "Ann", "a")),
        "messages2.html": telegram_page("Ann", (2, "", "&lt;b&gt;")),
        "messages10.html": telegram_page("Ann", (3, "Jo", "c")),
    }
    assert texts(save("export.zip", pages)) == [("a\n<b>", "c")]


def test_telegram_topics_in_html(save, texts):
    rows = [(1, None, "Ann created topic &laquo;Seeds&raquo;"), (2, "Ann", "a", 1)]
    page = save("messages.html", telegram_page("Club", *rows, (3, "Bo", "b"), (4, "Jo", "c", 2)))
    assert texts(page, me="Jo", threads="Club / Seeds") == [("a", "c")]


def test_slack_emoji(save, texts):
    typed = ":joy: :+1::skin-tone-3: :man-shrugging: :flag-fr: :partyparrot: 9:100:5"
    day = [{"user": "U1", "ts": "1.0", "text": typed}, {"user": "U2", "ts": "2.0", "text": "ok"}]
    assert texts(save("dev/2026-01-01.json", day), me="U2") == [
        ("😂 👍🏼 🤷\u200d♂\ufe0f 🇫🇷 :partyparrot: 9:100:5", "ok")
    ]
