from typing import get_type_hints

import pytest

import replique
from replique import keywords
from replique.config import Decoding, Training
from replique.corpus import Selection


def test_typed_keywords_are_the_settings_that_they_override():
    assert get_type_hints(keywords.DecodingOptions).keys() == set(Decoding.__struct_fields__)
    assert get_type_hints(keywords.SelectionOptions).keys() == set(Selection.__struct_fields__)
    assert get_type_hints(keywords.TrainingOptions).keys() < set(Training.__struct_fields__)


def test_each_kind_of_fault_has_its_own_error(tmp_path):
    pairs = [("Hello?", "Hi.")] * 20
    (tmp_path / "file").write_text("")
    for error, fault in [
        (replique.ModelError, lambda: replique.load(tmp_path)),
        (replique.OptionError, lambda: replique.train(pairs, tmp_path / "m", minutes=-1)),
        (replique.SourceError, lambda: replique.train(pairs[:2], tmp_path / "m", quiet=True)),
        (replique.TrainingError, lambda: replique.train(pairs, tmp_path, quiet=True)),
    ]:
        with pytest.raises(error) as caught:
            fault()
        assert isinstance(caught.value, replique.RepliqueError)
