"""The encoder-decoder."""

import safetensors.torch
import torch
from torch import Tensor, nn

from ..config import Network
from .attention import Memory, padding_scores
from .backend import Linear
from .cells import CELLS
from .decoder import Decoder
from .encoder import Embedding, Encoder
from .output import Partition


class Seq2Seq(nn.Module):
    """p(reply | prompt). Lengths stay on the CPU, wherever the tokens are."""

    def __init__(self, config: Network, prompt_vocabulary: int, reply_vocabulary: int) -> None:
        super().__init__()
        self.config = config
        replies = Embedding(reply_vocabulary, config)
        prompts = replies if config.tied else Embedding(prompt_vocabulary, config)
        self.encoder = Encoder(config, prompts)
        self.decoder = Decoder(config, replies)
        self.state_size = CELLS[config.cell].parts * config.width
        self.bridge = Linear(
            self.state_size + config.width, config.decoder_layers * self.state_size
        )

    def encode(self, prompts: Tensor, lengths: Tensor) -> tuple[Tensor, Memory]:
        """prompts [B, S] -> the decoder's first state [depth, B, parts·H], and what it reads"""
        values, summary = self.encoder(prompts, lengths)
        # With three axes this exports as a MatMul, which is quantised, and not as a Gemm.
        state = torch.tanh(self.bridge(summary[None]))
        state = torch.cat(state.split(self.state_size, -1))
        keys = self.decoder.stack.keys(values)
        padding = padding_scores(lengths.to(prompts.device), prompts.shape[1])
        return state, Memory(prompts, padding, values, keys)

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

    def weights(self) -> bytes:
        """Return the weights as safetensors, a tied one once."""
        return safetensors.torch.save({name: x.cpu() for name, x in self.named_parameters()})

    def load_weights(self, serialised: bytes) -> None:
        saved = safetensors.torch.load(serialised)
        for name, weight in self.named_parameters():
            weight.data.copy_(saved[name])
