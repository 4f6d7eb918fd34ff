"""Every text here is model-written, and every secret invented."""

import json
import time

import pytest

from replique.corpus import Message, Selection, read
from replique.corpus.privacy import Privacy
from replique.corpus.records import Tally
from replique.errors import RepliqueError

SECRETS = """
write to ann.lee+x@example.org
ann (at) example (dot) com
ann at example dot com
c'est zoe.v arobase gmail point com
zoe42@gmail
call 06 39 98 12 34
06.39.98.12.34
06-39-98-12-34 avant 18h
0639981234
06/39/98/12/34
+33 (0)6 39 98 12 34
(415) 555-0132
415.555.0132
555-0132
07700 900123
612 345 678
0 6 3 9 9 8 1 2 3 4
https://example.com/a?b=1
see www.example.de
va sur leboncoin.fr
bit.ly/3xYz
docs.google.com/d/1
it's on 10.0.0.1
4111 1111 1111 1111 exp 12/27
4111-2019-2020-1000
4000 1000 2000 3000
FR76 3000 6000 0112 3456 7890 189
gb29 nwbk 6016 1331 9268 19
sort code 20-45-77
cvv 123
Your verification code is 482913
482913
482 913
G-482913
code: 1984
my pin is 0000
le digicode c'est 45B12
le code de la porte est 4821
the code is X7K-9PQ
the wifi password is sunflower
My password's Tr0ub4dor&3
password: correct horse battery staple
password is correct horse battery staple
Password for netflix is "blue moon"
pw hunter2
wifi password sunflower
I changed the password to marmalade
use marmalade as the password
hunter2 is my password
mdp : tournesol
le mot de passe c’est tournesol
mon mdp c tournesol
Le mot de passe du wifi est Soleil!2024
code wifi: tournesol
key sk-a81Kd92jfLq0Zp47XbN3mT6v
call 91234000
call 650-1250
650-1250
tel 20301234
tel 20301204
ring me on 50000000
appelle-moi au 600-1200
555—123—4567
555−123−4567
4111*1111*1111*1111
５５５－１２３－４５６７
sort code 20-10-24
AKIAIOSFODNN7EXAMPLE
sk-proj-AbCdEfGhIjKlMnOpQrStUvWx7yZ
try qHzRkWmPxTbVnLcYdFgJ
2001:db8::8a2e:370:7334
ssh to fe80::1ff:fe23
see firma.pl for more
it's on cabinet.legal
сайт.рф
例子.中国
看example.com吧
ann＠example．com
schau mal auf beispiel.de nach
guarda esempio.it stasera
Das Kennwort lautet Sonnenblume
la contraseña es girasol
La clave del wifi es Girasol73
a senha do wifi é girassol
la password è girasole
het wachtwoord is zonnebloem
пароль от вайфая подсолнух
Пароль: подсолнух
wifi şifresi papatya
passwordnya melati
पासवर्ड sunflower है
كلمة السر هي sunflower
رمز وای فای sunflower است
wifi密码是sunflower，别告诉别人
验证码4821
パスワードはhimawariです
비밀번호는 sunflower야
รหัสผ่านคือsunflower
tu código es 4821
""".strip().split("\n")

ORDINARY = """
see you on 12/03/2024 at 19:30
12.03.2024 18.30
2024-03-12 18:30:00
du 12/03-15/03
le 12 03 2024
rdv à 18h30, 19h au pire
open 9:00-17:30
9.30-10.30 works
it costs 1 250 000 €
they want $1,250,000 for it
about 250000
ça fait 12,50 € ou 1299.99 euros
between 1500-2000
the 2019-2020 season
in 1998, 2006 and 2018
2018 2019 2020
won 6-4 6-3 7-5 6-2
flight BA2490, seat 23A
I did 12345 steps
code postal 75011
my zip code is 94110
I wrote that code in 2019
the code is a mess
j'ai eu mon code en 2015
I forgot my password again
the password is on the fridge
the password is too long
j'ai oublié mon mot de passe
le mdp est trop long
je passe à 18h
meet me @ 5
thanks @ann
ok.de rien
bon.ca va
yes.it is
j.ai faim
at this point it's fine
wait...come back
on se voit chez Paul
call me at 10:30 or 11:45
call me on 12/03/2024
text me 9.30-10.30
somewhere around 500-1000
it was 20-10-24 I think
a population of 1250000
at 12:30:45 exactly
hahahahahahahahahahahaha
#ThrowbackThursdayAgain
supercalifragilisticexpialidocious
thanks.you too
it was fun.so glad we went
really.it was fine
try pizza.be tonight
Das Passwort ist leider falsch
olvidé mi contraseña otra vez
la contraseña es muy larga
esqueci a senha
я забыл пароль
şifreyi unuttum
我忘了密码
パスワードを忘れた
비밀번호 까먹었어
1.234.567 Einwohner
""".strip().split("\n")


def cleaned(*texts, keep_out=()):
    messages = [Message("AB"[at % 2], text, at) for at, text in enumerate(texts, 1)]
    Privacy(keep_out, Tally()).clean([messages])
    return [message.text for message in messages]


@pytest.mark.parametrize("text", SECRETS)
def test_secret_goes_with_its_sentence(text):
    assert cleaned(text) == [""]


@pytest.mark.parametrize("text", ORDINARY)
def test_ordinary_talk_stays(text):
    assert cleaned(text) == [text]


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Sure! Call 06 39 98 12 34. See you at 8", "Sure! See you at 8"),
        ("Tu viens ? Mon mail : a@example.fr\nà demain", "Tu viens ?\nà demain"),
        ("मैं आ रहा हूँ। नंबर 9876543210 है। ठीक है", "मैं आ रहा हूँ। ठीक है"),
        ("أين أنت؟ رقمي ٠٥٠١٢٣٤٥٦٧", "أين أنت؟"),
        ("ٹھیک ہے۔ 03001234567", "ٹھیک ہے۔"),
        ("到了。密码是abcd1234。快来！", "到了。快来！"),
        ("Я дома. Пароль подсолнух. Жду", "Я дома. Жду"),
        ("Password:\nsunflower\nenjoy", "enjoy"),
        ("İİİİ ok. pw: abc. Bye", "İİİİ ok. Bye"),
    ],
)
def test_other_sentences_stay(text, left):
    assert cleaned(text) == [left]


@pytest.mark.parametrize(
    "exchange",
    [
        ["what's the wifi password?", "sunflower"],
        ["what's the wifi password?", "hang on", "ok", "it's Blue42sky"],
        ["c'est quoi le mdp", "c'est tournesol"],
        ["did you get the code?", "yes 4821"],
        ["what's your pin?", "1984"],
        ["wie ist das WLAN-Passwort?", "Moment", "Sonnenblume"],
        ["wifi密码是多少", "等一下", "sunflower"],
    ],
)
def test_answer_to_a_request_is_a_secret(exchange):
    assert cleaned(*exchange, "thanks") == [*exchange[:-1], "", "thanks"]


def test_password_announced_afterwards():
    assert cleaned("Blue42sky", "that's the password")[0] == ""


def test_announced_password_goes_wherever_it_recurs():
    assert cleaned("try blue42sky!", "no", "hm", "password: Blue42sky") == ["", "no", "hm", ""]


@pytest.mark.parametrize(
    ("announcement", "later"),
    [
        *(("the password is Zx9kQw7", x) for x in ("Zx9kQw7😂", "Zx9kQw7's bad", "home/Zx9kQw7")),
        ("door code 4821#", "4821"),
        ("door code 4821", "4821#"),
        ("the pin is 48 21", "try ４８２１"),
        ("the password is butterscotchpie. See you", "butterscotchpie"),
        ("the password is 🔑 butterscotchpie btw", "ok Butterscotchpie!"),
        ("butterscotchpie is the password", "so butterscotchpie"),
        ("password: correct horse battery staple", "lol correct horse battery staple"),
    ],
)
def test_an_announced_secret_goes_whatever_stands_against_it(announcement, later):
    between = ["no", "hm", "right", "well", "so"]
    assert cleaned(announcement, *between, later)[1:] == [*between, ""]


def test_a_longer_number_and_an_ordinary_word_are_not_the_secret():
    later = ["no", "hm", "right", "well", "so", "I did 14821 steps", "sunflower oil"]
    assert cleaned("code 4821", "password: sunflower", *later)[2:] == later


@pytest.mark.parametrize(
    ("word", "goes", "stays"),
    [
        ("Bjorn", "Bjørn came", "bjornsson came"),
        ("Łukasz", "LUKASZ?", "Lukas?"),
        ("O'Brien", "ask O‘Brien", "ask Brien"),
        ("Anne-Marie", "Anne\u2011Marie's", "Anne, and Marie"),
        ("Léa", "Léaaaa", "leave"),
        ("Léa", "#loveLéa", "please"),
        ("Léa", "#lovelea", "clear"),
        ("Léa", "myLéa", "lean"),
        ("Léa", "Lé\u00ada", "le a"),
        ("Ян", "скажи Яну", "январь"),
        ("Маша", "у Маши", "машина"),
        ("小明", "我爱小明啊", "小红"),
    ],
)
def test_a_word_to_keep_out_is_found_in_any_spelling(word, goes, stays):
    assert cleaned(goes, stays, keep_out=[word]) == ["", stays]


def test_words_to_keep_out_forgive_case_and_accents():
    left = cleaned("Hi. LEA's here", "please leave", "at St. John", keep_out=["Léa", "St. John"])
    assert left == ["Hi.", "please leave", ""]


@pytest.mark.parametrize(
    "unit",
    ["1 ", "a", "a.", "a@", "password ", "code 1234 ", " ", "1-", ":", "a.pl", "Aa", "!", "call "],
)
def test_long_messages_take_linear_time(unit):
    start = time.process_time()
    cleaned("pin? " + unit * (50_000 // len(unit)) + "x")
    assert time.process_time() - start < 2


def test_no_secret_comes_out_of_read(save):
    stranger = "+33 6 39 98 12 34"
    said = [(stranger, "number?"), ("Me", "0639985678"), (stranger, "thanks"), ("Me", "Sure")]
    said += [(stranger, "Hi. Try x@example.org"), ("Me", "Done. pw: Blue42sky")]
    chat = "".join(f"13/01/2026, 10:00 - {name}: {text}\n" for name, text in said)
    corpus = read(save("chat.txt", chat), Selection(me="me"))
    assert [(p.prompt, p.reply) for p in corpus.pairs] == [("thanks", "Sure"), ("Hi.", "Done.")]
    assert [turn.text for turn in corpus.pairs[1].history()] == ["number?", "thanks", "Sure"]
    assert "98 12" not in repr([corpus.pairs[1].turns, corpus.summary()])
    assert corpus.private


def test_ready_made_pairs_are_left_as_they_are(texts):
    assert texts([("mail? ", "a@example.org")]) == [("mail? ", "a@example.org")]


def test_words_to_keep_out_go_from_ready_made_pairs_too():
    rows = [
        {"prompt": "Hi. Is Léa in?", "reply": "no", "history": ["Lea?"], "speaker": "Léa B"},
        {"prompt": "who?", "reply": "lea"},
        {"turns": ["lea!", "what", "mail a@example.org"]},
    ]
    corpus = read(rows, Selection(keep_out="Léa"))
    assert [(p.prompt, p.reply, p.speaker, p.history()) for p in corpus.pairs] == [
        ("Hi.", "no", "Someone 1", []),
        ("what", "mail a@example.org", "", []),
    ]


CHAT = "".join(
    f"13/01/2026, 10:0{at} - {line}\n"
    for at, line in enumerate(["Ann: Léa is pregnant", "Bo: wow", "Ann: ça va ?", "Bo: yes 😀"])
)


@pytest.mark.parametrize(
    ("data", "last"),
    [
        (CHAT.strip().encode()[:-1], "yes"),
        (CHAT.encode().replace(b"yes", b"y\x80\xa8es"), "yes 😀"),
        (CHAT.replace("😀", "« bébé\xa0»").encode("cp1252"), "yes « bébé\xa0»"),
        (CHAT.encode("utf-16"), "yes 😀"),
    ],
)
def test_a_stray_byte_does_not_change_the_encoding(save, texts, data, last):
    assert texts(save("chat.txt", data), me="Bo", keep_out="Léa") == [("ça va ?", last)]


def test_older_telegram_writes_what_is_not_json(save, texts):
    row = b'{"type": "message", "date_unixtime": "%d", "from": "%s", "from_id": "%s", "text": "%s"}'
    said = [(1, b"A", b"user1", b"a\\u2028\x80\xa8b"), (2, b"B", b"user2", b"c\\x01d \\\\x01")]
    export = b'{"messages": [%s]}' % b",".join(row % one for one in said)
    assert texts(save("result.json", export), me="B") == [("a\u2028b", "cd \\x01")]


@pytest.mark.parametrize("columns", ["time_sent,replies", "when,response", "likes,replies"])
def test_a_log_that_counts_replies_is_still_a_log(save, texts, columns):
    said = [("Ann", "Hi. Call 06 39 98 12 34"), ("Bo", "ok")]
    rows = [
        f"{who},{text},{3 if 'likes' in columns else '2026-01-13 10:00'},0" for who, text in said
    ]
    log = save("log.csv", "\n".join([f"author,message,{columns}", *rows]))
    assert texts(log, me="Bo") == [("Hi.", "ok")]


@pytest.mark.parametrize("line", ["(10:05:01) Ann: hi", "[10:05] <Ann> hi", "10:05\tAnn\thi"])
def test_chats_in_an_unknown_layout_are_not_taken_for_pairs(save, line):
    with pytest.raises(RepliqueError, match=r"a\.txt: this looks like a message log"):
        read([save(name, f"{line}\n" * 3) for name in ("a.txt", "b.txt")])


def test_the_audit_prints_every_text_that_training_gets(save, command):
    said = ["Bo: psst", "Ann: what", "Cy: hello", "Bo: hi", "Ann: never answered"]
    path = save("chat.txt", "".join(f"13/01/2026, 10:00 - {line}\n" for line in said))
    plain, whole = (command("pairs", path, "--me", "Bo", *x).stdout for x in ([], ["--all"]))
    assert plain == '{"prompt": "hello", "reply": "hi"}\n' and whole.startswith(plain)
    assert [(x["role"], x["text"]) for x in map(json.loads, whole.splitlines()[1:])] == [
        ("earlier turn", "psst"),
        ("earlier turn", "what"),
        ("name", "Bo"),
    ]
