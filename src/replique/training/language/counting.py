"""Making an n-gram model. That is counting, and so needs no PyTorch."""

import math

from ... import folder
from ...errors import SourceError
from ...language.ngram import KneserNey
from ...terminal import tell
from ..core.locking import claimed
from .request import TextRequest

MOST_NGRAMS = 400_000_000  # tokens times the order


def count_ngrams(request: TextRequest) -> None:
    output, order = request.output, request.config.language.order
    with claimed(output, False, request.overwrite):
        vocabulary, stream, valid = request.read()
        if order * len(stream) > MOST_NGRAMS:
            raise SourceError(
                f"{request.source} has {len(stream) - 1:,} {vocabulary.unit}, and that times the "
                f"order is over {MOST_NGRAMS:,}. Give a lower --order, or less text."
            )
        model = KneserNey.count(stream, len(vocabulary), order, vocabulary.boundary)
        ngrams = [len(order.keys) for order in model.orders]
        facts = {vocabulary.unit: len(stream) - 1, "ngrams": ngrams}
        manifest = folder.Manifest(kind="language", config=request.config, training=facts)
        parts = {folder.TOKENIZERS[0]: vocabulary.serialised, folder.WEIGHTS: model.serialised()}
        folder.write_model(output, manifest, parts)
        folder.remove(output / folder.CHECKPOINT)  # an overwritten run's
    if not request.quiet:
        tell(f"Counted {sum(ngrams):,} n-grams in {len(stream) - 1:,} {vocabulary.unit}.")
        if valid is not None:
            nats = -model.log_probs(valid).mean()
            tell(f"Validation: {nats:.3f} nats a token, perplexity {math.exp(nats):.1f}.")
        tell(f"Try: replique lm sample -m {output}")
