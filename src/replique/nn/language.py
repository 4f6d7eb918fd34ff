"""Neural language models: a decoder with no prompt, whose memory is a recurrence or a window."""

import torch
from torch import Tensor, nn

from ..config import Network
from .attention import Memory
from .backend import Linear
from .cells import CELLS
from .decoder import Decoder
from .dropout import Dropout
from .encoder import Embedding
from .output import Partition, target_log_probs
from .recurrent import Stepped


class Window(nn.Module):
    """Sees the last `size` inputs and nothing before them (Bengio et al. 2003).

    It is called as a `Stack` is. Its state [1, B, size·H] is just those inputs.
    """

    def __init__(self, config: Network, size: int) -> None:
        super().__init__()
        self.size, width = size, config.width
        self.layers = nn.Sequential(
            Linear(size * width, 2 * width),
            nn.GELU(),
            Dropout(config.dropout),
            Linear(2 * width, width),
            nn.LayerNorm(width),
        )

    def forward(self, inputs: Tensor, lengths: Tensor | None, state: Tensor, *_: object) -> Stepped:
        if lengths is None:  # one step for each of [B, K]
            windows = torch.cat([state[0, ..., inputs.shape[-1] :], inputs], -1)
            return Stepped(self.layers(windows), windows[None])
        seen = torch.cat([state[0].unflatten(1, (self.size, -1)), inputs], 1)  # [B, size + T, H]
        steps = inputs.shape[1]
        windows = torch.cat([seen[:, at : at + steps] for at in range(1, self.size + 1)], -1)
        return Stepped(self.layers(windows), windows[None, :, -1])


class LanguageNetwork(nn.Module):
    """p(token | those before it). With a `window`, only that many of them count."""

    def __init__(self, config: Network, vocabulary: int, window: int = 0) -> None:
        super().__init__()
        if config.attention or config.copy:
            raise ValueError("A language model has no prompt to attend to, or to copy from.")
        self.decoder = Decoder(config, Embedding(vocabulary, config))
        self.depth, self.state_size = config.decoder_layers, CELLS[config.cell].parts * config.width
        if window:
            self.decoder.add_module("stack", Window(config, window))
            self.depth, self.state_size = 1, window * config.width

    def blank(self, streams: int) -> Tensor:
        """Return the state [depth, B, state_size] of having read nothing."""
        return self.decoder.bias.new_zeros(self.depth, streams, self.state_size)

    def encode(self, prompts: Tensor, lengths: Tensor) -> tuple[Tensor, Memory]:
        """There is no prompt, but with this the network is a stepper like any other."""
        return self.blank(len(prompts)), Memory.empty(len(prompts), prompts.device)

    def read(self, tokens: Tensor, state: Tensor) -> Stepped:
        """tokens [B, T] -> the top layer's outputs [B, T, H], and the state"""
        embedding, lengths = self.decoder.embedding, torch.full([len(tokens)], tokens.shape[1])
        return self.decoder.stack(embedding(tokens), lengths, state, None, embedding.alike(tokens))

    def forward(
        self, text: Tensor, state: Tensor, partition: Partition | None = None
    ) -> tuple[Tensor, Tensor]:
        """Teacher forcing: text [B, 1 + T] -> log p [B, T] of all but the first, and the state"""
        decoder, targets = self.decoder, text[:, 1:]
        hidden, state, _ = self.read(text[:, :-1], state)
        features, wanted = hidden.flatten(0, 1), targets.flatten().contiguous()
        log_probs = target_log_probs(features, decoder.weight, decoder.bias, wanted, partition)
        return log_probs.view(targets.shape), state
