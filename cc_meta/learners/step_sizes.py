"""How far each weight moves at each inner step: the rules of MAML, Meta-SGD and LSLR."""

import math
from collections.abc import Mapping
from typing import Literal

import torch
from torch import Tensor, nn

from cc_meta.errors import InputError

Rule = Literal["lslr", "metasgd", "maml"]

REACH = math.log(100)


def layer_of(weight_name: str) -> str:
    """Return the name of the module that holds a weight, or its own if the network does."""
    return weight_name.rpartition(".")[0] or weight_name


class StepSizes(nn.Module):
    """The step size of each adapted weight at each inner step.

    A learned size is ``initial * exp(log_gain)``, squashed to within 100 times of `initial` either
    way, so it can neither blow up, vanish nor turn descent into ascent. Adam's learning rate for
    these parameters is thus a relative change per step: 0.03 lets a size double in 25 steps.

    Args:
        weights: The weights to adapt, by name.
        rule: "maml" keeps `initial`; "metasgd" learns a size per number in the network; "lslr"
            learns one per layer and step.
        initial: The size before training.
        steps: How many steps are trained. Later steps reuse the sizes of the last.
    """

    def __init__(
        self, weights: Mapping[str, Tensor], rule: Rule, initial: float, steps: int
    ) -> None:
        super().__init__()
        if not 0 < initial < math.inf:
            raise InputError(f"inner_rate is {initial}. Set it to a positive number such as 0.01.")
        self.rule, self.initial, self.steps = rule, initial, steps
        self.shapes = {name: weight.shape for name, weight in weights.items()}
        self.layers = list(dict.fromkeys(map(layer_of, weights)))
        if rule == "lslr":
            self.log_gain = nn.Parameter(torch.zeros(steps, len(self.layers)))
        elif rule == "metasgd":
            self.log_gain = nn.Parameter(torch.zeros(sum(map(torch.numel, weights.values()))))
        elif rule != "maml":
            raise InputError(f"No step-size rule {rule!r}. Choose lslr, metasgd or maml.")

    def forward(self, steps: int) -> list[Mapping[str, Tensor | float]]:
        """Return, for each of `steps` steps, sizes that broadcast against the weights."""
        if self.rule == "maml":
            return [dict.fromkeys(self.shapes, self.initial)] * steps
        sizes = self.initial * torch.exp(REACH * torch.tanh(self.log_gain / REACH))
        if self.rule == "metasgd":
            parts = sizes.split([shape.numel() for shape in self.shapes.values()])
            named = zip(self.shapes.items(), parts, strict=True)
            return [{name: part.view(shape) for (name, shape), part in named}] * steps
        rows = [dict(zip(self.layers, row, strict=True)) for row in sizes]
        trained = [{name: row[layer_of(name)] for name in self.shapes} for row in rows]
        return [trained[min(step, self.steps - 1)] for step in range(steps)]

    @torch.no_grad()
    def by_layer(self) -> dict[str, list[float]]:
        """Return each layer's mean step size at each trained step."""
        table: dict[str, list[float]] = {layer: [] for layer in self.layers}
        for sizes in self(self.steps):
            for layer, row in table.items():
                own = [size for name, size in sizes.items() if layer_of(name) == layer]
                row.append(torch.cat([torch.as_tensor(s).flatten() for s in own]).mean().item())
        return table
