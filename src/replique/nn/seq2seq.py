"""The encoder-decoder."""

from typing import Any

import torch
from torch import Tensor, nn

from ..config import Network
from .attention import Memory
from .backend import Linear
from .cells import CELLS
from .decoder import Decoder
from .encoder import Embedding, Encoder
from .output import Partition


class EncoderDecoder(nn.Module):
    """p(tokens | anything). Lengths stay on the CPU, wherever the tokens are.

    The encoder is any module with a `summary_size` that maps inputs and their lengths to outputs
    [B, S, H] and a summary [B, summary_size].
    """

    def __init__(self, config: Network, encoder: Any, embedding: Embedding) -> None:
        super().__init__()
        self.config, self.encoder, self.decoder = config, encoder, Decoder(config, embedding)
        self.state_size = CELLS[config.cell].parts * config.width
        self.bridge = Linear(encoder.summary_size, config.decoder_layers * self.state_size)

    def encode(self, prompts: Tensor, lengths: Tensor) -> tuple[Tensor, Memory]:
        """Return the decoder's first state [depth, B, parts·H], and what it reads."""
        values, summary = self.encoder(prompts, lengths)
        return self.first_state(summary), self.decoder.stack.memory(values, lengths)

    def first_state(self, summary: Tensor) -> Tensor:
        # With three axes this exports as a MatMul, which is quantised, and not as a Gemm.
        return torch.cat(torch.tanh(self.bridge(summary[None])).split(self.state_size, -1))

    def forward(
        self,
        prompts: Tensor,
        prompt_lengths: Tensor,
        replies: Tensor,
        reply_lengths: Tensor,
        partition: Partition | None = None,
    ) -> Tensor:
        """Return log p [B, T] of each reply token, 0 on padding."""
        state, memory = self.encode(prompts, prompt_lengths)
        return self.decoder(replies, reply_lengths, state, memory, partition)


class Seq2Seq(EncoderDecoder):
    """p(reply | prompt), with tokens on both sides.

    A prompt that ends in `prompt_vocabulary + k` asks for the reply of speaker k (Li et al. 2016).
    """

    def __init__(
        self, config: Network, prompt_vocabulary: int, reply_vocabulary: int, voices: int = 0
    ) -> None:
        replies = Embedding(reply_vocabulary, config)
        prompts = replies if config.tied else Embedding(prompt_vocabulary, config)
        super().__init__(config, Encoder(config, prompts), replies)
        # From zero, so that each speaker starts out as the model's own voice.
        zeros = torch.zeros(voices, config.width)
        self.voices = nn.Embedding.from_pretrained(zeros, freeze=False) if voices else None

    def encode(self, prompts: Tensor, lengths: Tensor) -> tuple[Tensor, Memory]:
        voice = None
        if self.voices:
            numbers = prompts - self.encoder.embedding.table.num_embeddings
            asked = numbers.amax(1, keepdim=True)  # [B, 1], negative for the model's own voice
            voice = self.voices(asked.clamp(min=0)) * (asked >= 0)[..., None]
            prompts = prompts * (numbers < 0)  # the marker is read as END
        values, summary = self.encoder(prompts, lengths, voice)
        return self.first_state(summary), self.decoder.stack.memory(values, lengths, prompts)
