import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from replique.text.tokenizer import SPECIALS, TOKENIZERS, UNKNOWN

LINES = ["Hello, you! Don't go.", "Où est l'été ? Ça va…", "well-known (really) 12.50", "好 😀"] * 3
LEARNED = {level: kind.learn(LINES, 300) for level, kind in TOKENIZERS.items()}
TEXTS = st.text(st.characters(codec="utf-8") | st.sampled_from(" \n\teo,'▁"), max_size=30)


@given(TEXTS)
@example("<end> <unknown> <0x41>  two ▁ spaces 👩‍👩‍👧 ")
def test_subwords_lose_nothing(text):
    tokens = LEARNED["subword"].encode(text)
    assert LEARNED["subword"].decode(tokens) == text
    assert all(token >= len(SPECIALS) for token in tokens)


@pytest.mark.parametrize("level", LEARNED)
@given(texts=st.lists(TEXTS | st.sampled_from(LINES), min_size=1, max_size=5))
def test_a_corpus_is_encoded_as_its_texts_are(level, texts):
    ragged = LEARNED[level].encode_corpus(texts)
    rows = [
        ragged.values[a:b].tolist() for a, b in zip(ragged.bounds, ragged.bounds[1:], strict=False)
    ]
    assert rows == [LEARNED[level].encode(text) for text in texts]


@pytest.mark.parametrize("level", ["word", "char"])
def test_words_and_characters_come_back_with_their_own_spacing(level):
    tokenizer = LEARNED[level]
    assert [tokenizer.decode(tokenizer.encode(line)) for line in LINES] == list(
        map(str.lower, LINES)
    )
    assert tokenizer.encode("ж") == [UNKNOWN]


def test_half_a_character_shows_as_nothing():
    subwords = LEARNED["subword"]
    assert subwords.decode(subwords.encode("go🦊")[:-1]) == "go"


def test_a_vocabulary_holds_the_commonest_tokens():
    assert TOKENIZERS["char"].learn(["aAab", "bcaB"], 2).tokens == [*SPECIALS, "a", "b"]


def test_more_characters_than_places():
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 900)))
    subwords = TOKENIZERS["subword"].learn([text[i : i + 30] for i in range(0, 900, 10)], 300)
    assert subwords.decode(subwords.encode(text)) == text
