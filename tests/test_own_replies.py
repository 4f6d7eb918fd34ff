"""A model of one person: what it stores of them, what it borrows, and how it spells that."""

import json
import re

import numpy as np
import pytest

import replique
from replique.pool.bank import SIZE, Bank
from replique.pool.guard import CHEERFUL, plain
from replique.pool.life import asks_about_life, tells_of_life
from replique.pool.vocabulary import Vocabulary
from replique.text.manner import Manner

FILLER = [(f"did you see episode {n}?", f"ya ep {n} was wild lol") for n in range(30)]
SAID = [
    ("Who's your idol?", "gotta be freddie mercury\nhes unreal"),
    ("Where did you grow up?", "little town near leeds"),
    ("Who is coming to the zeppelin party?", "just me and Marguerite"),
    ("Where is it?", "its at 12 Acacia Road"),
    ("What did it cost?", "ticket 48213 says ten quid"),
    ("When do you land?", "around 18:45 i think"),
]


def trained(pairs, path, **options):
    lines = [
        f"13/01/2026, 10:00 - {name}: {message}\n"
        for pair in pairs
        for name, turn in zip(("Marguerite Roy", "Bo"), pair, strict=True)
        for message in turn.split("\n")
    ]
    (path / "chat.txt").write_text("".join(lines))
    return replique.train(path / "chat.txt", path / "bo", me="Bo", epochs=1, quiet=True, **options)


@pytest.fixture(scope="module")
def bo(tmp_path_factory):
    return trained(FILLER + SAID, tmp_path_factory.mktemp("bo"))


def stored(model):
    return {row["reply"] for row in model.info(replies=True)["replies"]}


def test_what_the_owner_said_once_comes_back(bo):
    assert "freddie mercury" in bo.reply("who is your idol?")
    (best,) = bo.candidates("so where did you grow up?", 1)
    assert (best.reply, best.source) == ("little town near leeds", "own")


def test_turns_and_single_messages_are_stored_but_no_name_address_or_rare_number(bo):
    assert stored(bo) - {reply for _, reply in FILLER} == {
        "gotta be freddie mercury\nhes unreal",
        "gotta be freddie mercury",
        "hes unreal",
        "little town near leeds",
        "around 18:45 i think",
    }


def test_what_others_wrote_is_not_stored(bo):
    assert not any(b"zeppelin" in x.read_bytes() for x in bo.path.iterdir() if x.suffix != ".html")


def test_the_starter_steps_in_as_the_owner_types(bo):
    prompts = ["I just adopted a puppy!", "I burned the dinner again", "It's snowing outside!"]
    found = [one for one, *_ in bo.candidates_many(prompts, 1)]
    assert "found" in {one.source for one in found}
    assert not any(re.search(r"^[A-Z]|\.$|\bhaha", one.reply) for one in found)


@pytest.mark.parametrize(
    "question", ["What do you do for work?", "do you have any brothers?", "how old are you"]
)
def test_it_borrows_no_life(bo, question):
    assert {one.source for one in bo.candidates(question, 30)} <= {"own", "stock"}


def test_style_prefers_replies_in_the_owners_words(bo):
    prompts = ["that match was crazy", "I just adopted a puppy!", "did you see the news?"]

    def own_words(style):
        return sum(
            x in {"ya", "lol", "wild"}
            for r in bo.reply_many(prompts, style=style)
            for x in r.split()
        )

    assert own_words(1) > own_words(0)


def test_it_is_not_cheerful_about_a_death(bo):
    assert not any(CHEERFUL.search(plain(x)) for x in bo.suggest("my grandma died last night"))


def test_from_scratch_or_from_pairs_it_borrows_nothing(model, tmp_path):
    alone = trained(FILLER + SAID, tmp_path, start_from="scratch")
    assert {x.source for x in alone.candidates("I just adopted a puppy!", 50)} <= {
        "own",
        "generated",
    }
    assert {x.source for x in model.candidates("I adopted a puppy!", 50)} <= {"phrase", "generated"}


@pytest.mark.parametrize(
    ("filler", "pair", "asked"),
    [
        ("¿has visto el capítulo {} de la serie?|sí, el {} estuvo buenísimo tío",
         ("¿cuál es tu comida favorita?", "la tortilla"), "tu comida favorita cual es"),
        ("ты видел серию {}?|да, серия {} просто огонь",
         ("какая твоя любимая еда?", "пельмени конечно"), "а любимая еда у тебя какая"),
    ],
)  # fmt: skip
def test_another_language_finds_its_owners_replies(filler, pair, asked, tmp_path):
    model = trained([*(filler.format(n, n).split("|") for n in range(30)), pair], tmp_path)
    assert model.reply(asked) == pair[1] and not model.info()["borrows"]
    assert len(model.suggest(asked)) == 3


def test_a_model_of_lone_pairs_answers_the_prompt_and_not_an_earlier_turn(animal_pairs, tmp_path):
    model = replique.train(animal_pairs, tmp_path, epochs=10, quiet=True)
    history = ["what does the cat say?", "it says meow!"]
    assert model.reply("and the dog?", history) == "it says woof!"
    assert model.reply("and the cat?", history) == "it says meow!"


def test_its_replies_do_not_depend_on_the_batch(noa):
    prompts = ["Dinner?", "Привет", "", "where are you from?", "my cat died", "x" * 50_000] * 2
    assert noa.candidates_many(prompts, 3) == [noa.candidates(prompt, 3) for prompt in prompts]


def test_respelling():
    casual = Manner.of(
        ["i dont know what i want lol", "thats so good 💛", "im here now, i think"] * 99
    )
    formal = Manner.of(["Well, I don't know that yet.", "That's what I said, haha."] * 99)
    assert (
        casual.respell("Haha, I don't think so! That's NASA. 😊", False)
        == "lol, i dont think so. thats NASA"
    )
    assert formal.respell("lol i think that's right", True) == "Haha I think that's right."


@pytest.mark.parametrize(
    ("reply", "respelled"),
    [
        ("Yeah, I'm going to try it, though", "yup, i'm gonna try it, tho"),
        ("I'm going to the shop. What about you?", "i'm going to the shop. wbu?"),
        ("What kind of dog? It's kind of big", "what kind of dog? it's kinda big"),
        ("See ya, even though it's late", "see ya, even though it's late"),
    ],
)
def test_a_borrowed_reply_takes_the_owners_variants_where_they_mean_the_same(reply, respelled):
    manner = Manner.of(["yup, i'm gonna go tho", "it's kinda late and i think. wbu"] * 99)
    assert manner.respell(reply, False) == respelled


def test_it_laughs_about_as_often_as_its_owner_and_only_when_glad():
    manner = Manner.of(["fine by me", "see you at noon", "not again", "got it", "no way lmao"] * 99)
    replies = [f"that is the best of all {n}" for n in range(400)]
    laughing = [manner.respell(reply, True).endswith(" lmao") for reply in replies]
    assert sum(laughing) / 400 == pytest.approx(0.3, abs=0.07)
    assert not any("lmao" in manner.respell(reply, False) for reply in replies)


def test_a_reply_in_the_owners_words_sounds_more_like_them():
    def bank(template):
        texts = [template.format(n) for n in range(50)]
        return Bank.of(texts, *np.zeros((2, len(texts), SIZE)))

    vocabulary = Vocabulary(bank("dude that is rad {}"), bank("oh that is lovely {}"))
    odds = [vocabulary.log_odds(x) for x in ("Rad, dude!", "that is new", "oh, lovely")]
    assert odds == pytest.approx([3, 0, -3])


@pytest.mark.parametrize(
    ("text", "asks", "tells"),
    [
        ("Where are you from?", True, False),
        ("I study law, what about you?", True, True),
        ("Tu as des frères ?", True, False),
        ("My sister loves that show", False, True),
        ("I love that show! Did you see it?", False, False),
    ],
)
def test_talk_of_ones_life(text, asks, tells):
    assert (asks_about_life(plain(text)), tells_of_life(plain(text))) == (asks, tells)


def test_info(noa, command):
    facts = json.loads(command("info", "-m", noa.path, "--json", "--replies").stdout)
    assert (facts["learned_from"], facts["owners"]) == (["WhatsApp"], ["Noa"])
    assert facts["stores"]["own"] == len(facts["replies"]) > 50
    assert "own     np np\n" in command("info", "-m", noa.path, "--replies").stdout
