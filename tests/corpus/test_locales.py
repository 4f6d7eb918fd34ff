"""Dates as the world's phones write them. Babel's formatter is the independent truth."""

import random
from datetime import UTC, datetime, timedelta

import pytest
from babel import Locale
from babel.dates import format_date, format_skeleton, format_time
from babel.localedata import locale_identifiers

from replique.corpus import Selection, read
from replique.corpus.dates import read_times
from replique.corpus.records import Tally
from replique.errors import SourceError

CHOSEN = "en_US en_IN de fr_CA fi es pt ru tr id hi ar_EG fa zh zh_Hant ja ko vi th hu el bg sw"
SPOKEN = [name for name in sorted(locale_identifiers()) if "_" not in name]
LOCALES = [*CHOSEN.split(), *random.Random(0).sample(SPOKEN, 60)]
DIGITS = ["0123456789", "0123456789", "٠١٢٣٤٥٦٧٨٩", "۰۱۲۳۴۵۶۷۸۹", "०१२३४५६७८९"]
FRAMES = ["{day}, {clock} - ", "[{day} {clock}] ", "[{clock}, {day}] "]
CLOCKS = ["Hm", "hm", "Bhm", "hms"]


def chat(seed):
    """Return (time, sender, text) for every hour of the day, and the right pairs."""
    rng, now = random.Random(seed), datetime(2025, 12, 27, 0, 30, tzinfo=UTC)
    said, pairs = [], []
    for number in range(40):
        now += timedelta(hours=rng.choice([7, 13, 25]))
        wait = rng.choice([1, 59, 300, 420, 730])
        said += [(now, "Ann", f"ask {number}"), (now := now + timedelta(minutes=wait), "Bo", "ok")]
        if wait <= 360:
            pairs.append((f"ask {number}", "ok", now.timestamp()))
    return said, pairs


def whatsapp(said, locale, frame, clock, digits):
    def header(time):
        day = format_date(time, "short", locale)
        text = frame.format(day=day, clock=format_skeleton(clock, time, locale=locale))
        return text.translate(str.maketrans("0123456789", digits))

    return "".join(f"{header(time)}{sender}: {text}\n" for time, sender, text in said)


@pytest.mark.parametrize("locale", LOCALES)
def test_one_chat_gives_the_same_pairs_in_every_locale(save, locale):
    rng, (said, right) = random.Random(locale), chat(locale)
    for clock in CLOCKS:
        text = whatsapp(said, locale, rng.choice(FRAMES), clock, rng.choice(DIGITS))
        pairs = read(save("chat.txt", text), Selection(me="Bo")).pairs
        assert [(pair.prompt, pair.reply, pair.time) for pair in pairs] == right, text[:200]


@pytest.mark.parametrize("locale", CHOSEN.split())
@pytest.mark.parametrize("length", ["medium", "long", "full"])
def test_dates_in_words(locale, length):
    times = [datetime(2024, 1, 13, tzinfo=UTC) + timedelta(days=31 * n, hours=n) for n in range(24)]
    clock = Locale.parse(locale).datetime_skeletons["hm"]
    stamps = [
        f"{format_date(t, length, locale)} {format_time(t, clock, locale=locale)}" for t in times
    ]
    assert read_times(stamps, Tally()) == [time.timestamp() for time in times]


@pytest.mark.parametrize(
    ("stamp", "moment"),
    [
        ("Mai 08, 2020 11:14:00 nachm.", "2020-05-08 23:14"),
        ("8 de mai. de 2020 2:14 da tarde", "2020-05-08 14:14"),
        ("8 de mayo de 2020 a las 12:14 de la noche", "2020-05-08 00:14"),
        ("Freitag, 8. Mai 2020 um 11:14 UTC+02", "2020-05-08 09:14"),
        ("mar. 12 mai 2020 à 9h14", "2020-05-12 09:14"),
        ("2026年5月29日星期五 UTC 03:00:29", "2026-05-29 03:00:29"),
        ("2020年5月8日下午9:14", "2020-05-08 21:14"),
        ("Fri May 8 21:14:00 +0000 2020", "2020-05-08 21:14"),
        ("9:14 PM, Sept 8, 2020", "2020-09-08 21:14"),
        ("11.07.2023 12:13:56 UTC-03:30", "2023-07-11 15:43:56"),
        *((f"13.05.2020 {word} 9:14", "2020-05-13 09:14") for word in ("at", "om", "kl.", "alle")),
    ],
)
def test_one_date(stamp, moment):
    assert read_times([stamp], Tally()) == [datetime.fromisoformat(moment + "Z").timestamp()]


@pytest.mark.parametrize(
    ("header", "moment"),
    [
        ("[3/27/2565 BE, 21:41:35] ", "2022-03-27 21:41:35"),
        ("29/2/2567 21:41 - ", "2024-02-29 21:41"),
        ("29/2/67 21:41 - ", "2024-02-29 21:41"),
        ("[3/27/R4, 21:41:35] ", "2022-03-27 21:41:35"),
        ("[R4/03/05 21:41:35] ", "2022-03-05 21:41:35"),
        ("[3/27/30 H, 21:41:35] ", "2018-03-27 21:41:35"),
        ("۱۴۰۳/۱۲/۳۰، ۱۸:۴۴ - ", "2025-03-20 18:44"),
        ("[1/9/1445 AH, 21:41:35] ", "2024-03-11 21:41:35"),
        ("[\u200f27\u200f/3\u200f/2022، 21:41:35] ", "2022-03-27 21:41:35"),
        ("13.6.2018 klo 9.25 - ", "2018-06-13 09:25"),
        ("05/21/2021, 11:08 at night - ", "2021-05-21 23:08"),
        ("05/21/2021, 3:08 at night - ", "2021-05-21 03:08"),
        ("2026. 8. 19. 오후 8:10 - ", "2026-08-19 20:10"),
        ("2025/2/14 AM 12:58 - ", "2025-02-14 00:58"),
        ("19:23, 28 Aug 2013 - ", "2013-08-28 19:23"),
        ("Mar 5, 8:11 PM - ", "2012-03-05 20:11"),
        ("18 Mar 12:14 - ", "2012-03-18 12:14"),
        ("8:11pm, Mar 5 - ", "2012-03-05 20:11"),
        ("\ufeff14.03.26, 18:02 - ", "2026-03-14 18:02"),
    ],
)
def test_whatsapp_header(save, header, moment):
    (pair,) = read(save("chat.txt", f"{header}Ann: a\n{header}Bo: b\n"), Selection(me="Bo")).pairs
    assert (pair.prompt, pair.reply) == ("a", "b")
    assert pair.time == datetime.fromisoformat(moment + "Z").timestamp()


def test_a_day_without_a_year_follows_the_one_before(save):
    said = "23:50, 31 Dec 2013 - Ann: a\n00:05, 1 Jan - Bo: b\n"
    (pair,) = read(save("chat.txt", said), Selection(me="Bo")).pairs
    assert pair.time == datetime(2014, 1, 1, 0, 5, tzinfo=UTC).timestamp()


def test_unknown_parts_of_the_day_are_not_taken_for_the_morning(save):
    said = "13.01.26, 9:00 zorp - Ann: a\n13.01.26, 9:05 blix - Bo: b\n"
    with pytest.raises(SourceError, match="'blix' is no part of the day"):
        read(save("chat.txt", said), Selection(me="Bo"))
