"""The public building blocks. docs/blocks.md lists them, and docs/tutorial.md uses them."""

from .config import Network
from .decoding.beam import beam_search
from .decoding.rules import Hypothesis, Rules
from .decoding.sampling import sample
from .decoding.scoring import alignment, score
from .decoding.stepper import Step, Stepper
from .language.ngram import KneserNey
from .nn import wired
from .nn.attention import AdditiveAttention, Memory, Pointer
from .nn.cells import CELLS
from .nn.classifier import Classifier
from .nn.decoder import Decoder
from .nn.dropout import Dropout, noise
from .nn.encoder import Embedding, Encoder
from .nn.language import LanguageNetwork, Window
from .nn.recurrent import Recurrent, within
from .nn.reinforce import reinforce
from .nn.seq2seq import EncoderDecoder, Seq2Seq
from .nn.stack import Stack
from .nn.stepper import TorchStepper, padded
from .text.tokenizer import END, UNKNOWN, Characters, Subwords, Words
from .training.custom.fit import fit, restore

__all__ = [
    "CELLS", "END", "UNKNOWN", "AdditiveAttention", "Characters", "Classifier", "Decoder",
    "Dropout", "Embedding", "Encoder", "EncoderDecoder", "Hypothesis", "KneserNey",
    "LanguageNetwork", "Memory", "Network", "Pointer", "Recurrent", "Rules", "Seq2Seq", "Stack",
    "Step", "Stepper", "Subwords", "TorchStepper", "Window", "Words", "alignment", "beam_search",
    "fit", "noise", "padded", "reinforce", "restore", "sample", "score", "wired", "within",
]  # fmt: skip
