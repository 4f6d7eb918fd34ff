"""The transformer, against PyTorch's."""

import json

import torch
from safetensors.torch import save_file
from torch import nn

from replique.nn.transformer import Transformer


def test_a_saved_bert_gives_the_states_of_pytorchs_own_layer(tmp_path):
    torch.manual_seed(0)
    layer = nn.TransformerEncoderLayer(32, 2, 128, 0, "gelu", 1e-12, batch_first=True).eval()
    words, places, kinds = (torch.randn(rows, 32) for rows in (700, 64, 2))
    norm, attention = nn.LayerNorm(32, 1e-12), layer.self_attn
    tables = {"word": words, "position": places / 9, "token_type": kinds / 9}
    tensors = {f"embeddings.{name}_embeddings.weight": table for name, table in tables.items()}
    parts = {
        "attention.output.dense": attention.out_proj,
        "attention.output.LayerNorm": layer.norm1,
        "intermediate.dense": layer.linear1,
        "output.dense": layer.linear2,
        "output.LayerNorm": layer.norm2,
    }
    for kind in ("weight", "bias"):
        named = {name: getattr(part, kind) for name, part in parts.items()}
        three = getattr(attention, f"in_proj_{kind}").chunk(3)
        named |= {
            f"attention.self.{x}": y for x, y in zip(("query", "key", "value"), three, strict=True)
        }
        tensors |= {
            f"encoder.layer.0.{name}.{kind}": x.detach().clone() for name, x in named.items()
        }
        tensors[f"embeddings.LayerNorm.{kind}"] = getattr(norm, kind).detach()
    save_file(tensors, tmp_path / "model.safetensors")
    shape = {"vocab_size": 700, "hidden_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1}
    (tmp_path / "config.json").write_text(json.dumps(shape))

    tokens = torch.tensor([[0, 9, 300, 2]])
    right = layer(norm(words[tokens] + (places[:4] + kinds[0]) / 9))
    torch.testing.assert_close(Transformer.read(tmp_path)(tokens, torch.arange(4)[None]), right)
