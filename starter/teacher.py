"""Distilling a large model's word embeddings, which costs almost nothing beside running it.

Three million tokens of dialogue say little about a word that comes thirty times. The teacher has
read trillions. So the starter's table begins as a projection of the teacher's, and is pulled all
along towards the nearest table that is a linear function of it.
"""

import torch
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from tokenizers import Tokenizer

from replique.text.tokenizer import SPECIALS
from replique.training.core.loop import Trainer

TEACHER = "HuggingFaceTB/SmolLM2-135M"  # Apache-2.0
EVERY, PULL = 8, 0.07  # updates, and the share of the way
FIRST_WORD = len(SPECIALS) + 256  # after the bytes


class Teacher:
    def __init__(self, begin: bool = True) -> None:
        self.begin = begin  # whether to give the table its first values

    def __call__(self, trainer: Trainer) -> None:
        run, table = trainer.run, trainer.objective.network.decoder.weight.data  # [V, H]
        if not hasattr(self, "span"):
            first = self._study(trainer.examples.codec.replies.tokens, table.shape[1])
            if self.begin and not run.step:
                table[FIRST_WORD:] = first[FIRST_WORD:].to(table)
        elif run.step % EVERY == 0:
            rows, span = table[self.known], self.span.to(table)
            table[self.known] = rows.lerp(span @ (span.T @ rows), PULL * (1 - run.progress))

    def _study(self, tokens: list[str], width: int) -> torch.Tensor:
        """Find the span of the teacher's embeddings of our tokens, and return a first table."""
        tokenizer = Tokenizer.from_file(hf_hub_download(TEACHER, "tokenizer.json")).compile()
        with safe_open(hf_hub_download(TEACHER, "model.safetensors"), "pt") as file:
            theirs = file.get_tensor("model.embed_tokens.weight").float()
        spellings = [tokenizer.encode(token).ids for token in tokens]
        vectors = torch.stack([theirs[spelling].mean(0) for spelling in spellings])  # [V, D]
        self.known = torch.tensor([len(spelling) == 1 for spelling in spellings])
        self.known[:FIRST_WORD] = False
        vectors -= vectors[self.known].mean(0)
        left, sizes, right = torch.linalg.svd(vectors[self.known], full_matrices=False)
        self.span = torch.linalg.qr(torch.cat([torch.ones(len(left), 1), left], 1)).Q

        # The main directions, half whitened, and turned so that no coordinate stands out.
        noise = torch.randn(width, width, generator=torch.Generator().manual_seed(0))
        table = vectors @ right[:width].T / sizes[:width].sqrt() @ torch.linalg.qr(noise).Q
        return table / table[self.known].norm(dim=1).mean()
