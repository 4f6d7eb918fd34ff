"""Generated chats, written as each app exports them."""

import csv
import gzip
import html
import json
import random
import time
import zipfile
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import groupby, islice
from pathlib import Path
from typing import Any
from xml.sax.saxutils import quoteattr

OWNER, FRIEND = "Me", "Zoé Vasseur"
WORDS = (
    "I you we the a to on at it is was not so but and what when where see come home later tonight "
    "tomorrow dinner train work really think know maybe sure thanks love good late soon call"
)
# One message in three ends with one of these: accents, emoji, numbers, and a few secrets.
ENDINGS = 12 * ["déjà vu", "😊", "ça va ?", "at 19:30", "for 12 €", "\nsee you", "right?", "!"] + [
    "https://example.com/a",
    "06 39 98 12 34",
    "the wifi password is Tulip4821",
]
ISO = "%Y-%m-%dT%H:%M:%S"

Chat = Iterable[tuple[float, str, str]]  # time, sender and text, oldest first


def chat(count: int) -> Iterator[tuple[int, str, str]]:
    rng, words, now = random.Random(0), WORDS.split(), 1_400_000_000
    for _ in range(count):
        now += rng.randrange(90) if rng.random() < 0.995 else 40_000
        text = " ".join(rng.choices(words, k=rng.randint(1, 14)))
        if rng.random() < 1 / 3:
            text += " " + rng.choice(ENDINGS)
        yield now, rng.choice((OWNER, FRIEND)), text


def _at(now: float, layout: str) -> str:
    return time.strftime(layout, time.gmtime(now))


def _write(path: Path, pieces: Iterable[str], start: str = "", end: str = "") -> None:
    with path.open("w", encoding="utf-8") as file:
        file.write(start)
        file.writelines(pieces)
        file.write(end)


def _listed(rows: Iterable[dict[str, Any]]) -> Iterator[str]:
    """Apps indent their JSON, which makes their files this much larger."""
    for number, row in enumerate(rows):
        yield "," * bool(number) + json.dumps(row, ensure_ascii=False, separators=(",\n    ", ": "))


def _batches(messages: Chat, size: int) -> Iterator[list[tuple[float, str, str]]]:
    rest = iter(messages)
    while batch := list(islice(rest, size)):
        yield batch


def _by_day(messages: Chat, day: str, row: Callable[[float, str, str], str]) -> Iterator[str]:
    for line, said in groupby(messages, lambda message: _at(message[0], day)):
        yield line
        yield from (row(*message) for message in said)


def write_whatsapp(path: Path, messages: Chat) -> None:
    _write(path, (f"{_at(t, '%d/%m/%Y, %H:%M')} - {who}: {text}\n" for t, who, text in messages))


def write_whatsapp_chinese(path: Path, messages: Chat) -> None:
    """An iPhone's, with the part of the day before the clock."""

    def header(now: float) -> str:
        return _at(now, "[%Y/%m/%d %p%I:%M:%S]").replace("AM", "上午").replace("PM", "下午")

    lines = (f"{header(now)} {who}: {text}\r\n" for now, who, text in messages)
    _write(path, lines, f"{header(1_400_000_000)} {FRIEND}: \u200eWhatsApp\r\n")


def write_whatsapp_files(path: Path, messages: Chat) -> None:
    path.mkdir()
    for number, batch in enumerate(_batches(messages, 1000)):
        write_whatsapp(path / f"{number}.txt", batch)


def write_line(path: Path, messages: Chat) -> None:
    def row(now: float, who: str, text: str) -> str:
        quoted = f'"{text}"' if "\n" in text else text
        return f"{_at(now, '%H:%M')}\t{who}\t{quoted}\n"

    _write(path, _by_day(messages, "\n%Y/%m/%d %a\n", row), f"[LINE] Chat history with {FRIEND}\n")


def write_kakaotalk(path: Path, messages: Chat) -> None:
    def header(now: float) -> str:
        return _at(now, "%Y. %m. %d. %p %I:%M").replace("AM", "오전").replace("PM", "오후")

    _write(path, (f"{header(now)}, {who} : {text}\n" for now, who, text in messages))


def write_imessage(path: Path, messages: Chat) -> None:
    layout = "%b %d, %Y %I:%M:%S %p"
    _write(path, (f"{_at(now, layout)}\n{who}\n{text}\n\n" for now, who, text in messages))


def write_signal(path: Path, messages: Chat) -> None:
    _write(path, (f"[{_at(t, '%Y-%m-%d %H:%M:%S')}] {who}: {text}\n" for t, who, text in messages))


def write_signal_json(path: Path, messages: Chat) -> None:
    rest = {"quote": "", "sticker": None, "reactions": [], "attachments": []}
    rows = ({"date": _at(t, ISO), "sender": who, "body": text} | rest for t, who, text in messages)
    _write(path, (json.dumps(row) + "\n" for row in rows))


def write_json_log_gzip(path: Path, messages: Chat) -> None:
    with gzip.open(path, "wt", compresslevel=1) as file:
        for now, who, text in messages:
            print(json.dumps({"date": _at(now, ISO), "author": who, "text": text}), file=file)


def write_sharegpt(path: Path, messages: Chat) -> None:
    roles = {OWNER: "gpt", FRIEND: "human"}
    rows = (
        {"conversations": [{"from": roles[who], "value": text} for _, who, text in batch]}
        for batch in _batches(messages, 10)
    )
    _write(path, _listed(rows), "[", "]")


def write_sms(path: Path, messages: Chat) -> None:
    def element(now: float, who: str, text: str) -> str:
        body = quoteattr(text).replace("😊", "&#55357;&#56842;")
        return (
            f'<sms protocol="0" address="+15555550110" date="{now}000" type="{1 + (who == OWNER)}"'
            f' subject="null" body={body} toa="null" sc_toa="null" service_center="null" read="1"'
            f' status="-1" locked="0" readable_date="{_at(now, ISO)}" contact_name="{FRIEND}" />\n'
        )

    _write(path, (element(*message) for message in messages), "<smses>\n", "</smses>")


def write_imazing(path: Path, messages: Chat) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("Chat Session,Message Date,Service,Type,Sender ID,Sender Name,Status,Text\r\n")
        table = csv.writer(file)
        for now, who, text in messages:
            sender = ["Outgoing", "", ""] if who == OWNER else ["Incoming", "+15555550110", who]
            table.writerow([FRIEND, _at(now, ISO), "iMessage", *sender, "Read", text])


def write_xlsx(path: Path, messages: Chat) -> None:
    from xlsxwriter import Workbook

    with Workbook(path, {"default_date_format": "yyyy-mm-dd", "strings_to_urls": False}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["date", "author", "text"])
        for row, (now, who, text) in enumerate(messages, 1):
            sheet.write_row(row, 0, [datetime.fromisoformat(_at(now, ISO)), who, text])


def write_google_chat(path: Path, messages: Chat) -> None:
    rows = (
        {
            "creator": {"name": who, "email": f"{who[:2]}@example.org", "user_type": "Human"},
            "created_date": _at(now, "%A, %B %d, %Y at %I:%M:%S\u202f%p UTC"),
            "text": text,
            "message_id": f"AAAAbcdefgh/{now}",
        }
        for now, who, text in messages
    )
    _write(path, _listed(rows), '{"messages": [', "]}")


def write_telegram(path: Path, messages: Chat) -> None:
    rows = (
        {
            "id": number,
            "type": "message",
            "date": _at(now, ISO),
            "date_unixtime": str(now),
            "from": who,
            "from_id": "user1" if who == OWNER else "user2",
            "text": text,
            "text_entities": [{"type": "plain", "text": text}],
        }
        for number, (now, who, text) in enumerate(messages)
    )
    start = '{"name": "Zoé", "type": "personal_chat", "id": 2, "messages": ['
    _write(path, _listed(rows), start, "]}")


def write_telegram_html(path: Path, messages: Chat) -> None:
    def block(now: float, who: str, text: str) -> str:
        body = html.escape(text).replace("\n", "<br>")
        return (
            f'<div class="message default clearfix" id="message{now}">\n<div class="body">\n'
            f'<div class="pull_right date details" title="{_at(now, "%d.%m.%Y %H:%M:%S")} '
            f'UTC+03:00">\n10:00\n</div>\n<div class="from_name">\n{who}\n</div>\n'
            f'<div class="text">\n{body}\n</div>\n</div>\n</div>\n'
        )

    path.mkdir()
    start = '<div class="page_wrap"><div class="history">'
    for number, batch in enumerate(_batches(messages, 1000), 1):
        _write(path / f"messages{number}.html", (block(*message) for message in batch), start)


def write_messenger(path: Path, messages: Chat) -> None:
    def escaped(text: str) -> str:
        return text.encode().decode("latin-1")

    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for part, batch in enumerate(_batches(messages, 10_000)):
            rows = [
                {
                    "sender_name": escaped(who),
                    "timestamp_ms": now * 1000,
                    "content": escaped(text),
                    "is_geoblocked_for_viewer": False,
                }
                for now, who, text in batch
            ]
            thread = {"participants": [{"name": OWNER}], "messages": rows[::-1]}
            name = f"messages/inbox/zoe_{part // 10}/message_{10 - part % 10}.json"
            archive.writestr(name, json.dumps(thread, separators=(",\n      ", ": ")))


def write_messenger_html(path: Path, messages: Chat) -> None:
    def block(now: float, who: str, text: str) -> str:
        return (
            f'<section class="_a6-g"><h2 class="_a6-h">{who}</h2><div class="_a6-p"><div><div>'
            f"</div><div>{html.escape(text)}</div><div></div></div></div><footer>"
            f'<div class="_a72d">{_at(now, "%b %d, %Y %I:%M:%S %p")}</div></footer></section>'
        )

    for number, batch in enumerate(_batches(messages, 10_000)):
        (folder := path / f"zoe_{number}").mkdir(parents=True)
        _write(folder / "message_1.html", (block(*message) for message in batch[::-1]))


def write_discord(path: Path, messages: Chat) -> None:
    rows = (
        {
            "type": "Default",
            "timestamp": _at(now, f"{ISO}.123+00:00"),
            "content": text,
            "author": {"id": str(len(who)), "name": who, "nickname": who, "isBot": False},
        }
        for now, who, text in messages
    )
    _write(path, _listed(rows), '{"guild": {}, "channel": {"id": "1"}, "messages": [', "]}")


def write_slack(path: Path, messages: Chat) -> None:
    (path / "general").mkdir(parents=True)
    for day, said in groupby(enumerate(messages), lambda row: _at(row[1][0], "%Y-%m-%d")):
        rows = (
            {"user": who, "ts": f"{now}.{number:06}", "text": text.replace("😊", ":blush:")}
            for number, (now, who, text) in said
        )
        _write(path / "general" / f"{day}.json", _listed(rows), "[", "]")
