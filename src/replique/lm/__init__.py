"""Language models of any text file.

model = replique.lm.train("plays.txt", "plays", minutes=3)
replique.lm.load("plays").sample("ROMEO:")
"""

from .model import LanguageModel, load
from .training import train

__all__ = ["LanguageModel", "load", "train"]
