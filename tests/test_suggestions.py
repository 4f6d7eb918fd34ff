"""The trie against enumeration, what counts as a different reply, and the style judge."""

import json
import random

import pytest

import replique
from replique import RepliqueError, folder
from replique.decoding.beam import beam_search
from replique.decoding.rules import Rules
from replique.decoding.scoring import score
from replique.decoding.trie import Constrained, Trie
from replique.nn.stepper import TorchStepper
from replique.style import bare, names
from replique.text.meaning import diverse, three_of
from replique.text.ragged import Ragged
from replique.text.tokenizer import END


@pytest.mark.parametrize("beam", [3, 100])
def test_search_in_a_trie_finds_only_listed_replies_and_a_wide_one_the_best(network, beam):
    shuffler, stepper = random.Random(0), TorchStepper(network(300))
    listed = list(
        {tuple(shuffler.choices([4, 5, 255, 256], k=shuffler.randint(1, 5))) for _ in range(80)}
    )
    prompts, trie = [[4, 5, END], [7, END]], Trie(Ragged.of(listed))
    found = beam_search(Constrained(stepper, trie), prompts, Rules(trie.longest), beam, 10)
    for prompt, hypotheses in zip(prompts, found, strict=True):
        totals = score(stepper, [prompt] * len(listed), [[*reply, END] for reply in listed])
        exact = dict(zip(listed, totals, strict=True))
        assert hypotheses and all(
            exact[tuple(r)] == pytest.approx(t, abs=1e-3) for r, t in hypotheses
        )
        if beam == 100:
            assert [tuple(r) for r, _ in hypotheses] == sorted(exact, key=exact.get)[:-11:-1]


@pytest.mark.parametrize(
    ("ranked", "chosen"),
    [
        ("Yes!|yeah sure|What time?|what time|Nope|Later", "Yes!|Nope|What time?"),
        ("No worries|OK|not sure|Noodles?|I don't know.", "No worries|not sure|Noodles?"),
        ("oui|Ouais !|👍|👍|😭", "oui|👍|😭"),
    ],
)
def test_suggestions_differ_in_meaning(ranked, chosen):
    assert diverse(ranked.split("|"), 3) == chosen.split("|")


def test_suggestions_that_must_mean_the_same_differ_in_their_words():
    ranked = ["Yep, still here!", "Yeah, still here!", "Yes, go on", "Sure, I was just reading"]
    assert three_of(ranked) == [ranked[0], *ranked[2:]]
    assert three_of(ranked[:2]) == ranked[:2]


def test_stored_replies_are_chosen_by_the_prompt_and_generated_ones_fill_in(tmp_path):
    pairs = [(f"Number {n}?", f"Yes, {n}.") for n in range(20)]
    path = replique.train(pairs, tmp_path, epochs=1, quiet=True).path
    model = replique.load(path)
    stored = ["At eight o'clock.", "I love you too.", "In the kitchen.", "Ten dollars.", "No."]
    model.phrases = folder.Phrases(by_voice={"": stored})
    prompts = ["What time do we leave?", "I love you.", "Where is she?"]
    assert [model.suggest(prompt)[0] for prompt in prompts] == stored[:3]

    model = replique.load(path)
    model.phrases = folder.Phrases(by_voice={"": ["Ten dollars."]})
    for prompt in ("", "Call me on 0639981234", "x" * 100_000, "\ud83d"):
        found = model.suggest(prompt)
        assert found[0] == "Ten dollars." and len(set(found)) == 3 and "639981" not in str(found)


def test_suggestions_do_not_depend_on_the_batch(model, animal_pairs):
    prompts = [prompt for prompt, _ in animal_pairs[:40]]
    for one in (model, replique.load()):
        assert one.suggest_many(prompts) == list(map(one.suggest, prompts))


def test_suggest_prints_a_line_for_each_line(model, command):
    lines = command(
        "suggest", "-m", model.path, text="and the cat?\n\nand the owl?\n"
    ).stdout.splitlines()
    assert [len(line.split("\t")) for line in lines] == [3, 3, 3]
    assert (lines[0].split("\t")[0], lines[2].split("\t")[0]) == ("it says meow!", "it says hoot!")


def test_the_judge_sees_no_names_and_no_punctuation():
    hidden = names(["Oui, Dorante ; je vois l'Espagne.", "Je vois le valet."], {"le valet Lubin"})
    assert bare("Lubin ! Je vois… Dorante, l'Espagne ?", hidden) == "je vois l"


def test_the_judge_tells_two_styles_apart_but_not_one_from_itself(tmp_path, command):
    shuffler, paths = random.Random(0), {}

    def pairs(own, count):
        words = [*own, "we", "go", "the", "sea", "now"]
        return [(f"what of {n}?", " ".join(shuffler.choices(words, k=5))) for n in range(count)]

    for name, own in (("pirate", ["arr", "matey"]), ("butler", ["indeed", "sir"])):
        replique.train(pairs(own, 150), tmp_path / name, start_from="scratch", epochs=4, quiet=True)
        paths[name] = tmp_path / f"{name}.jsonl"
        paths[name].write_text(
            "\n".join(json.dumps({"prompt": p, "reply": r}) for p, r in pairs(own, 150))
        )
    options = [x for name in paths for x in ("-m", tmp_path / name, "--real", paths[name])]
    options += ["--strategy", "mmi"]
    assert (
        json.loads(command("style", paths["pirate"], *options, "--json").stdout)["accuracy"] > 0.95
    )
    twins = [replique.load(tmp_path / "pirate")] * 2
    assert replique.compare_styles(twins, list(paths.values()), paths["pirate"])["accuracy"] == 0.5
    with pytest.raises(RepliqueError, match="two models"):
        replique.compare_styles(twins[:1], list(paths.values()), paths["pirate"])
