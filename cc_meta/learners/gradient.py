"""Learners that adapt by gradient descent: MAML, Meta-SGD, LSLR and ANIL."""

from functools import partial

import torch
from torch import Tensor, nn

from cc_meta.colorimetry.angles import angular_loss
from cc_meta.data.episode import Episode, Support
from cc_meta.learners.base import Estimate, Learner, State
from cc_meta.learners.inner_loop import Weights, descend
from cc_meta.learners.step_sizes import Rule, StepSizes


class GradientLearner(Learner):
    """Learns weights from which a few gradient steps fit a new camera.

    Args:
        network: Maps images to lights.
        rule: Which step sizes are learned; see `StepSizes`.
        inner_rate: The step size, or its first value, for a loss in radians.
        train_steps: Inner steps in training.
        test_steps: Inner steps in `adapt`.
        first_order: Treat the inner gradients as constants.
        multi_step_loss: Average the query loss over all inner steps.
        adapted_layers: The modules that adapt. All by default.
    """

    def __init__(
        self,
        network: nn.Module,
        rule: Rule = "lslr",
        inner_rate: float = 1e-3,
        train_steps: int = 5,
        test_steps: int = 10,
        first_order: bool = False,
        multi_step_loss: bool = False,
        adapted_layers: list[str] | None = None,
    ) -> None:
        super().__init__()
        self.network = network
        self.train_steps, self.test_steps = train_steps, test_steps
        self.first_order, self.multi_step_loss = first_order, multi_step_loss
        weights = {
            name: weight
            for name, weight in network.named_parameters()
            if weight.requires_grad
            and (
                adapted_layers is None
                or any(f"{name}.".startswith(f"{layer}.") for layer in adapted_layers)
            )
        }
        self.step_sizes = StepSizes(weights, rule, inner_rate, train_steps)

    def loss(self, episode: Episode) -> Tensor:
        """Return the mean angle, in radians, on the queries after adapting to each task."""
        rates, losses = self.step_sizes(self.train_steps), []
        for shots, labels, images, lights in zip(*episode.support[:2], *episode[1:], strict=True):
            fit = partial(self._error, self._encode(shots), labels)
            path = list(descend(fit, self._weights(), rates, self.first_order))
            queries = self._encode(images)
            losses += [
                self._error(queries, lights, w)
                for w in (path if self.multi_step_loss else path[-1:])
            ]
        return torch.stack(losses).mean()

    def adapt(self, support: Support) -> State:
        """Return each task's weights after `test_steps` steps."""
        return self.adaptation_path(support)[-1]

    @torch.no_grad()
    def adaptation_path(self, support: Support) -> list[State]:
        """Return each task's weights after 0, 1, ... `test_steps` steps."""
        start = {name: weight.detach() for name, weight in self._weights().items()}
        rates = self.step_sizes(self.test_steps if start and support.lights.shape[1] else 0)
        paths = []
        for shots, labels in zip(support.images, support.lights, strict=True):
            steps = (
                descend(partial(self._error, self._encode(shots), labels), start, rates, True)
                if rates
                else []
            )
            paths.append([start, *steps])
        return [
            {name: torch.stack([w[name] for w in step]) for name in start}
            for step in zip(*paths, strict=True)
        ]

    def estimate(self, state: State, images: Tensor) -> Estimate:
        """Estimate the lights of linear camera RGB images, ``(T, Q, 3, H, W)``."""
        lights = [
            torch.func.functional_call(
                self.network, {n: w[task] for n, w in state.items()}, self._encode(queries)
            )
            for task, queries in enumerate(images)
        ]
        return Estimate(torch.stack(lights))

    def learned_rates(self) -> dict[str, list[float]]:
        """Return each adapted layer's step size (Meta-SGD: their mean) at each trained step."""
        return self.step_sizes.by_layer()

    def describe(self) -> str:
        """Return the order of the meta-gradient."""
        return "first order" if self.first_order else "second order"

    def _weights(self) -> Weights:
        return {name: self.network.get_parameter(name) for name in self.step_sizes.shapes}

    def _encode(self, images: Tensor) -> Tensor:
        encode = getattr(self.network, "encode", None)
        return encode(images) if encode else images

    def _error(self, inputs: Tensor, lights: Tensor, weights: Weights) -> Tensor:
        estimate = torch.func.functional_call(self.network, weights, inputs)
        return angular_loss(estimate.to(lights.dtype), lights).mean()
