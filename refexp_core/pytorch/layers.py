"""What the models share."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .graph import ExpressionGraph, Phrases, Repeated, take

MASKED = -1e9  # far below any score, yet finite


class Output(NamedTuple):
    """Both are `[expressions, objects]`, and `MASKED` for padded objects."""

    scores: Tensor  # as the model's paper defines them
    logits: Tensor  # what the loss and the probabilities are made of


class Model(nn.Module):
    """`config` has config.json's `model` section, `vocabulary_size`, `feature_size` and `rules`."""

    uses_pairs = False

    def __init__(self, config: SimpleNamespace) -> None:
        super().__init__()
        self.config = config

    def forward(self, inputs: Mapping[str, Any]) -> Output:
        """Takes the inputs by name, as tensors or NumPy arrays."""
        device = next(self.parameters()).device
        tensors = {
            name: (x if torch.is_tensor(x) else torch.tensor(x)).to(device)
            for name, x in inputs.items()
        }
        batch = SimpleNamespace(**tensors)
        graph = ExpressionGraph(batch, self.uses_pairs)
        output, padding = self.score_objects(graph, Phrases(batch)), ~graph.nodes.mask
        scores, logits = (x.masked_fill(padding, MASKED) for x in output[:2])
        return output._replace(scores=scores, logits=logits)

    def score_objects(self, graph: ExpressionGraph, phrases: Phrases) -> Any:
        """An `Output` or a named tuple that begins like it, with anything in the padding."""
        raise NotImplementedError

    def loss(self, output: Output, referents: Tensor) -> Tensor:
        """Each expression's cross-entropy. `referents` is boolean, `[expressions, objects]`."""
        return -(output.logits.log_softmax(-1) * referents).sum(-1)


def masked_softmax(logits: Tensor, mask: Tensor) -> Tensor:
    """Softmax over the last axis where `mask` holds; zero elsewhere, and where it never does."""
    return logits.masked_fill(~mask, MASKED).softmax(-1) * mask


def unit_length(x: Tensor) -> Tensor:
    return x * (x * x).sum(-1, keepdim=True).clamp(min=1e-24).rsqrt()


def project(x: Tensor | Repeated, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if isinstance(x, Repeated):
        return take(functional.linear(x.rows, weight, bias), x.index)
    return functional.linear(x, weight, bias)


class Linear(nn.Linear):
    """A linear layer on the concatenation of its arguments, which is never built."""

    def forward(self, *parts: Tensor | Repeated) -> Tensor:
        sizes = [int((x.rows if isinstance(x, Repeated) else x).shape[-1]) for x in parts]
        first, *blocks = self.weight.split(sizes, 1)
        return sum(map(project, parts[1:], blocks), project(parts[0], first, self.bias))


class BatchNorm(nn.Module):
    """Normalises all rows by the statistics of the `counted` ones, which by default are all."""

    running_mean: Tensor
    running_var: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))
        self.register_buffer("running_mean", torch.zeros(width))
        self.register_buffer("running_var", torch.ones(width))

    def forward(self, x: Tensor, counted: Tensor | None = None) -> Tensor:
        mean, variance = self.running_mean, self.running_var
        if self.training and len(rows := x if counted is None else x[counted]) > 1:
            if counted is None:
                return functional.batch_norm(x, mean, variance, self.weight, self.bias, True)
            variance, mean = torch.var_mean(rows, 0, correction=0)
            self.running_mean.lerp_(mean.detach(), 0.1)
            self.running_var.lerp_(variance.detach() * len(rows) / (len(rows) - 1), 0.1)
        return (x - mean) * (self.weight * (variance + 1e-5).rsqrt()) + self.bias


class MLP(nn.Module):
    """Linear, BatchNorm, ReLU, dropout, Linear, BatchNorm; with `rectify`, ReLU and BatchNorm."""

    def __init__(self, size: int, width: int, dropout: float = 0, rectify: bool = False) -> None:
        super().__init__()
        self.linear_1, self.norm_1 = Linear(size, width), BatchNorm(width)
        self.dropout = nn.Dropout(dropout)
        self.linear_2, self.norm_2 = nn.Linear(width, width), BatchNorm(width)
        self.norm_3 = BatchNorm(width) if rectify else None

    def forward(self, *parts: Tensor | Repeated, counted: Tensor | None = None) -> Tensor:
        x = self.norm_1(self.linear_1(*parts), counted).relu()
        x = self.norm_2(self.linear_2(self.dropout(x)), counted)
        return self.norm_3(x.relu(), counted) if self.norm_3 else x


class Scale(nn.Module):
    """`x / ‖x‖` times a learned vector."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.full((size,), 20.0))

    def forward(self, x: Tensor) -> Tensor:
        return unit_length(x) * self.weight


def step_inputs(batch: SimpleNamespace) -> dict[str, Tensor]:
    """The inputs `step_*`, by the rest of their names."""
    return {name[5:]: x for name, x in vars(batch).items() if name.startswith("step_")}


def by_step(**tensors: Tensor) -> list[SimpleNamespace]:
    """From `[rows, steps, ...]` to each step's `[rows, ...]`, with at least two axes."""
    sliced = ((x[..., None] if x.dim() == 2 else x).unbind(1) for x in tensors.values())
    steps = zip(*sliced, strict=True)
    return [SimpleNamespace(**dict(zip(tensors, step, strict=True))) for step in steps]
