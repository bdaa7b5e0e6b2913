"""Whisper's layers, under the names of its published weights. Importing transformers' own takes seconds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional

from speechleak.attackers.asr.models.recogniser import check_complete
from speechleak.base.errors import SpeechleakError

Config = Mapping[str, Any]


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.k_proj = nn.Linear(width, width, bias=False)
        self.v_proj, self.q_proj, self.out_proj = (nn.Linear(width, width) for _ in range(3))

    def keys_and_values(self, vectors: Tensor) -> Tensor:
        return torch.stack([self._split(self.k_proj(vectors)), self._split(self.v_proj(vectors))])

    def forward(self, queries: Tensor, memory: Tensor, *, causal: bool = False) -> Tensor:
        mixed = functional.scaled_dot_product_attention(
            self._split(self.q_proj(queries)), memory[0], memory[1], is_causal=causal
        )
        return self.out_proj(mixed.transpose(1, 2).flatten(2))

    def _split(self, vectors: Tensor) -> Tensor:
        return vectors.unflatten(-1, (self.heads, -1)).transpose(1, 2)


class Layer(nn.Module):
    def __init__(self, config: Config, side: str) -> None:
        super().__init__()
        width, heads, inner = config["d_model"], config[f"{side}_attention_heads"], config[f"{side}_ffn_dim"]
        self.self_attn, self.self_attn_layer_norm = Attention(width, heads), nn.LayerNorm(width)
        if side == "decoder":
            self.encoder_attn, self.encoder_attn_layer_norm = Attention(width, heads), nn.LayerNorm(width)
        self.fc1, self.fc2 = nn.Linear(width, inner), nn.Linear(inner, width)
        self.final_layer_norm = nn.LayerNorm(width)

    def feed_forward(self, vectors: Tensor) -> Tensor:
        return vectors + self.fc2(functional.gelu(self.fc1(self.final_layer_norm(vectors))))


class AudioEncoder(nn.Module):
    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config["d_model"]
        self.conv1 = nn.Conv1d(config["num_mel_bins"], width, 3, padding=1)
        self.conv2 = nn.Conv1d(width, width, 3, stride=2, padding=1)
        self.embed_positions = _embedding(config["max_source_positions"], width)
        self.layers: Any = nn.ModuleList(Layer(config, "encoder") for _ in range(config["encoder_layers"]))
        self.layer_norm = nn.LayerNorm(width)

    def forward(self, mel: Tensor) -> list[Tensor]:
        """Every layer's states, from batch × bands × frames."""
        frames = functional.gelu(self.conv2(functional.gelu(self.conv1(mel)))).transpose(1, 2)
        states = [frames + self.embed_positions.weight[: frames.shape[1]]]
        for layer in self.layers:
            normed = layer.self_attn_layer_norm(states[-1])
            attended = layer.self_attn(normed, layer.self_attn.keys_and_values(normed))
            states.append(layer.feed_forward(states[-1] + attended))
        return [*states[1:-1], self.layer_norm(states[-1])]


class TextDecoder(nn.Module):
    """Only the weights. `whisper_decoding.Decoder` steps through them."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        width = config["d_model"]
        self.embed_tokens = _embedding(config["vocab_size"], width)
        self.embed_positions = _embedding(config["max_target_positions"], width)
        self.layers: Any = nn.ModuleList(Layer(config, "decoder") for _ in range(config["decoder_layers"]))
        self.layer_norm = nn.LayerNorm(width)


def load_whisper(folder: Path, config: Config) -> tuple[AudioEncoder, TextDecoder]:
    weights = {
        name.removeprefix("model."): value.float()
        for path in sorted(folder.glob("*.safetensors"))
        for name, value in load_file(path).items()
    }
    try:
        with torch.device("meta"):
            encoder, decoder = AudioEncoder(config), TextDecoder(config)
        both = nn.ModuleDict({"encoder": encoder, "decoder": decoder})
        check_complete(folder, both.load_state_dict(weights, strict=False, assign=True).missing_keys)
    except (KeyError, RuntimeError) as error:
        raise SpeechleakError(f"The model in {folder} does not fit its config.json: {error}") from error
    return encoder, decoder


def _embedding(rows: int, width: int) -> nn.Embedding:
    """Without random values: drawing even empty ones would load PyTorch's compiler."""
    return nn.Embedding.from_pretrained(torch.empty(rows, width))
