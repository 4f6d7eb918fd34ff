"""Adam, and SOAP, which is Adam in better axes. Both work one weight at a time, so in parallel."""

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from ...config import Training


class Adam(nn.Module):
    """AdamW for one weight. A module, so that its buffers are saved and moved like any other."""

    mean: Tensor
    variance: Tensor
    steps: Tensor

    def __init__(self, weight: Tensor, rate_scale: float, decay: float) -> None:
        super().__init__()
        self.weight, self.rate_scale, self.decay = weight.detach(), rate_scale, decay
        self.register_buffer("mean", torch.zeros_like(weight))
        self.register_buffer("variance", torch.zeros_like(weight))
        self.register_buffer("steps", weight.new_zeros(()))

    def forward(self, gradient: Tensor, rate: float, shrink: Tensor) -> None:
        """Take a step along gradient / shrink."""
        self._move(self.weight, gradient, rate * self.rate_scale, self.decay, shrink)

    def _move(
        self, point: Tensor, gradient: Tensor, rate: float, decay: float, shrink: Tensor
    ) -> None:
        # The function and not the class, which takes seconds to import a compiler.
        adam(
            [point], [gradient], [self.mean], [self.variance], [], [self.steps],
            fused=True, grad_scale=shrink, amsgrad=False, maximize=False,
            lr=rate, beta1=0.9, beta2=0.98, eps=1e-8,
            weight_decay=decay, decoupled_weight_decay=True,
        )  # fmt: skip


class Soap(Adam):
    """One-sided SOAP (Vyas et al. 2024), for a matrix [outputs, inputs].

    Adam scales each coordinate apart, so it does best when they are uncorrelated, and a layer's
    inputs are not. SOAP runs it in the eigenbasis of their gradients' covariance.
    """

    covariance: Tensor
    basis: Tensor

    def __init__(self, weight: Tensor, rate_scale: float, decay: float) -> None:
        super().__init__(weight, rate_scale, decay)
        self.register_buffer("covariance", weight.new_zeros(weight.shape[1], weight.shape[1]))
        self.register_buffer("basis", torch.eye(weight.shape[1], device=weight.device))

    def forward(self, gradient: Tensor, rate: float, shrink: Tensor) -> None:
        step, rate = int(self.steps), rate * self.rate_scale
        if step < 10 or step % 4 == 0:
            self.covariance.addmm_(gradient.T, gradient, beta=0.9, alpha=float(shrink) ** -2)
        if step in (0, 1, 2, 5, 10) or step % 20 == 0:
            self._turn()
        change = torch.zeros_like(self.weight)
        self._move(change, gradient @ self.basis, rate, 0, shrink)
        self.weight.addmm_(change, self.basis.T, beta=1 - rate * self.decay)

    def _turn(self) -> None:
        """Follow the eigenvectors by one power iteration, and bring Adam's averages along."""
        basis, _ = torch.linalg.qr(self.covariance @ self.basis + 1e-12 * self.basis)
        rotation = self.basis.T @ basis
        self.mean.copy_(self.mean @ rotation)
        self.variance.copy_(self.variance @ rotation**2)
        self.basis.copy_(basis)


def optimizers(model: nn.Module, config: Training) -> nn.ModuleList:
    """Return one for each of the model's parameters, in their order."""
    tables = {module.weight for module in model.modules() if isinstance(module, nn.Embedding)}

    def optimizer(weight: Tensor) -> Adam:
        if weight.ndim == 1:
            return Adam(weight, 1, 0)
        if weight in tables:  # most of its rows are seen seldom, and so need longer steps
            return Adam(weight, config.embedding_pace, config.weight_decay)
        kind = Soap if config.optimizer == "soap" and weight.ndim == 2 else Adam
        return kind(weight, 1, config.weight_decay)

    return nn.ModuleList(map(optimizer, model.parameters()))
