"""Learners that adapt by gradient descent: MAML, Meta-SGD, LSLR and ANIL.

References:
    Finn, Abbeel and Levine (2017), MAML, arXiv:1703.03400.
    Li, Zhou, Chen and Li (2017), Meta-SGD, arXiv:1707.09835.
    Antoniou, Edwards and Storkey (2019), LSLR and the multi-step loss, arXiv:1810.09502.
    Raghu, Raghu, Bengio and Vinyals (2020), ANIL, arXiv:1909.09157.
"""

import copy
from collections.abc import Callable, Iterator
from functools import partial, reduce

import torch
from torch import Tensor, nn

from cc_meta.data.episode import Episode, Support
from cc_meta.errors import InputError
from cc_meta.learners.base import Estimate, Learner, State
from cc_meta.learners.compiled import CompiledObjective, Programs
from cc_meta.learners.flat import flatten, unflatten, with_gradient
from cc_meta.learners.inner_loop import descend
from cc_meta.learners.objective import Objective, encode
from cc_meta.learners.parallel import Result, is_pure, map_tasks
from cc_meta.learners.step_sizes import Rule, StepSizes, layer_of

COMPILED_TEAM = 2
"""Threads to a compiled task. Two share its few fused operations well, in one task's memory."""


class GradientLearner(Learner):
    """Learns weights from which a few gradient steps fit a new camera.

    Tasks run as one batch on a GPU, and share out the threads of a CPU. A network with dropout or
    running statistics (see `is_pure`) takes them one after another, as a plain loop would.

    Args:
        network: Any module that maps images, or what its `encode` makes of them, to lights.
        rule: Which step sizes are learned; see `StepSizes`.
        inner_rate: The step size, or its value before training, for a loss in radians.
        train_steps: Inner steps in training.
        test_steps: Inner steps in `adapt`.
        first_order: Treat the inner gradients as constants.
        multi_step_loss: Average the query loss over all inner steps, not only the last.
        adapted_layers: Names of the modules that adapt; ANIL names the last. All by default.
        batch_tasks: Run the tasks as one batch, which takes T times the memory. By default this
            is done on a GPU only.
        compiled: Train through compiled derivatives (see `CompiledObjective`): quicker and
            smaller, after a start of up to a minute. It needs a C++ compiler, or Triton on a GPU.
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
        batch_tasks: bool | None = None,
        compiled: bool = False,
    ) -> None:
        super().__init__()
        if train_steps < 1 or test_steps < 0:
            raise InputError(
                f"train_steps is {train_steps} and test_steps is {test_steps}. "
                "Set them to at least 1 and 0."
            )
        self.network = network
        self.train_steps, self.test_steps = train_steps, test_steps
        self.first_order, self.multi_step_loss = first_order, multi_step_loss
        self.batch_tasks, self.compiled = batch_tasks, compiled
        self.shapes = _adapted_shapes(network, adapted_layers)
        self.step_sizes = StepSizes(self.shapes, rule, inner_rate, train_steps)
        self._purity: dict[tuple[bool, ...], bool] = {}
        self._programs = Programs()

    def loss(self, episode: Episode) -> Tensor:
        """Return the mean angle, in radians, on the queries after adapting to each task."""
        if not self.shapes or not episode.support.images.shape[1]:
            raise InputError(
                "Meta-training needs weights to adapt and at least one support image a task. "
                "Use the Baseline learner, or raise the number of shots."
            )
        support, tasks = episode.support, len(episode.lights)
        objective: Callable[..., Objective] = Objective
        team = 1
        if not torch.is_grad_enabled():
            with torch.inference_mode(False), torch.no_grad():
                work = partial(self._query_loss, episode, objective)
                return torch.stack(list(self._map(work, self.network, support))).sum() / tasks
        if self.compiled and self._is_pure(self.network, support):
            objective = partial(CompiledObjective, self._programs, not self.first_order)
            team = COMPILED_TEAM
        trained = [weight for weight in self.parameters() if weight.requires_grad]

        def differentiate(network: nn.Module, task: int | slice) -> Tensor:
            # Doing this now, and not in the caller's backward pass, frees each task's graph early.
            loss = self._query_loss(episode, objective, network, task)
            gradients = torch.autograd.grad(loss, trained, materialize_grads=True)
            return flatten([loss.detach(), *gradients])

        mean = reduce(torch.add, self._map(differentiate, self.network, support, team)) / tasks
        return with_gradient(mean[0], trained, mean[1:])

    def adapt(self, support: Support) -> State:
        """Return each task's adapted weights after `test_steps` steps, or none with no labels."""
        return self._test_path(support, slice(-1, None))[0]

    def adaptation_path(self, support: Support) -> list[State]:
        """Return each task's weights after 0, 1, ... `test_steps` steps."""
        return self._test_path(support, slice(None))

    def estimate(self, state: State, images: Tensor) -> Estimate:
        """Estimate the lights of linear camera RGB images, ``(T, Q, 3, H, W)``."""
        lights = [
            torch.func.functional_call(
                self.network,
                {name: weight[task] for name, weight in state.items()},
                (encode(self.network, queries),),
            )
            for task, queries in enumerate(images)
        ]
        return Estimate(torch.stack(lights).to(images.dtype))

    def learned_rates(self) -> dict[str, list[float]]:
        """Return each adapted layer's step size (Meta-SGD: their mean) at each trained step."""
        return self.step_sizes.by_layer()

    def describe(self) -> str:
        """Return the order of the meta-gradient."""
        return "first order" if self.first_order else "second order"

    def _query_loss(
        self,
        episode: Episode,
        objective: Callable[..., Objective],
        network: nn.Module,
        task: int | slice,
    ) -> Tensor:
        """Return a task's loss, or the sum over a slice of tasks."""
        support, rates = episode.support, self.step_sizes(self.train_steps)
        shots = objective(network, self.shapes, support.images[task], support.lights[task])
        first_order = self.first_order or not torch.is_grad_enabled()
        path = list(descend(shots, shots.start(), rates, first_order))
        path = path if self.multi_step_loss else path[-1:]
        queries = objective(network, self.shapes, episode.images[task], episode.lights[task])
        return torch.stack([queries(weights) for weights in path]).mean()

    def _test_path(self, support: Support, keep: slice) -> list[State]:
        """Return the states at the steps that `keep` picks."""
        tasks, shots = support.images.shape[:2]
        if not self.shapes:
            return [{}]
        if not shots:
            weights = {name: self.network.get_parameter(name).detach() for name in self.shapes}
            return [{name: w.expand(tasks, *w.shape).clone() for name, w in weights.items()}]

        def fit(network: nn.Module, task: int | slice) -> Tensor:
            objective = Objective(network, self.shapes, support.images[task], support.lights[task])
            start = objective.start()
            path = torch.stack([start, *descend(objective, start, rates, first_order=True)][keep])
            return path.view(len(path), -1, path.shape[-1])

        with torch.inference_mode(False), torch.no_grad():
            rates = self.step_sizes(self.test_steps)
            network = copy.deepcopy(self.network).eval().requires_grad_(False)
            path = torch.cat(list(self._map(fit, network, support)), dim=1)
        return [
            {name: weight.clone() for name, weight in unflatten(weights, self.shapes).items()}
            for weights in path
        ]

    def _map(
        self,
        work: Callable[[nn.Module, int | slice], Result],
        network: nn.Module,
        support: Support,
        team: int = 1,
    ) -> Iterator[Result]:
        """Do `work` on each task, or once on them all, whichever is quickest and safe."""
        tasks, on_cpu = len(support.lights), support.lights.is_cpu
        if self._is_pure(network, support):
            if not on_cpu if self.batch_tasks is None else self.batch_tasks:
                return iter([work(network, slice(None))])
            if on_cpu:
                return map_tasks(work, network, tasks, team)
        return (work(network, task) for task in range(tasks))

    def _is_pure(self, network: nn.Module, support: Support) -> bool:
        modes = tuple(module.training for module in network.modules())
        if modes not in self._purity:
            self._purity[modes] = is_pure(network, support.images[0, :2])
        return self._purity[modes]


def _adapted_shapes(network: nn.Module, layers: list[str] | None) -> dict[str, torch.Size]:
    """Return the names and shapes of the trainable weights within `layers`."""
    shapes = {name: w.shape for name, w in network.named_parameters() if w.requires_grad}
    if layers is None:
        return shapes
    within = [{name for name in shapes if f"{name}.".startswith(f"{layer}.")} for layer in layers]
    if not within or not all(within):
        raise InputError(
            f"adapted_layers is {layers}, but the layers with trainable weights are "
            f"{', '.join(dict.fromkeys(map(layer_of, shapes)))}. Name one or more of these."
        )
    return {name: shape for name, shape in shapes.items() if name in set().union(*within)}
