"""Exporting the sentence encoder and the chooser to ONNX."""

import torch
from torch import Tensor, nn

from replique.pool.encoder import Meaning
from replique.pool.evidence import Evidence
from replique.training.replies.export import traced
from replique.training.replies.quantize import quantize

from .chooser import Chooser
from .matcher import Matcher
from .topics import Classifiers


def sentence_graph(matcher: Matcher, classifiers: Classifiers) -> bytes:
    def encode(tokens: Tensor) -> tuple[Tensor, ...]:
        means = matcher.transformer.mean(tokens)  # [1, H]
        vectors = [role[0] for role in matcher(means[None])]  # three axes make it a MatMul
        return *vectors, *(logits.softmax(1) for logits in classifiers.logits(tokens, means))

    networks = nn.ModuleList([matcher, classifiers])
    outputs = {name: {} for name in Meaning._fields[1:]}
    graph = traced(networks, encode, (torch.arange(5)[None],), {"tokens": {1: "S"}}, outputs)
    quantize(graph, small_tables=True)
    return graph.SerializeToString()


def chooser_graph(chooser: Chooser, example: Evidence) -> bytes:
    def rate(*evidence: Tensor) -> tuple[Tensor]:
        chances = chooser(*(part[None] for part in evidence))[0].sigmoid()
        return (torch.cat([chances[:, :1], chances[:, :1] * chances[:, 1:]], 1),)

    axes = {name: {0: "C"} for name in Evidence._fields[:3]} | {"asked": {}}
    axes |= {name: {0: "K"} for name in Evidence._fields[4:]} | {"tokens": {0: "K", 1: "T"}}
    graph = traced(
        chooser, rate, tuple(map(torch.from_numpy, example)), axes, {"chances": {0: "K"}}
    )
    quantize(graph, small_tables=True)
    return graph.SerializeToString()
