"""Adapt in one forward pass, from labels, a locus, both or neither."""

from torch import Tensor

from cc_meta.colorimetry.angles import angular_loss
from cc_meta.data.episode import Episode, Support
from cc_meta.learners.base import Estimate, Learner, State
from cc_meta.learners.locus_augment import augment
from cc_meta.learners.locus_evidence import evidence_of, spoil
from cc_meta.networks.locus import LocusNetwork
from cc_meta.networks.locus_plane import rgb_to_plane
from cc_meta.networks.locus_prior import Prior

ANGLE_WEIGHT = 20.0
"""Nats of loss for each radian of error."""


class LocusLearner(Learner):
    """Trains a `LocusNetwork` on episodes. It reads a support set's lights, never its images.

    Args:
        network: The model.
        bound_scale: From the error that a belief expects of itself to the 90% bound. The Canon5D
            needs 2.2 and the NikonD810 2.0, held out with their datasets. The default adds a
            margin, as the model was tuned on those two.
    """

    network: LocusNetwork

    def __init__(self, network: LocusNetwork, bound_scale: float = 2.35) -> None:
        super().__init__()
        self.network, self.bound_scale = network, bound_scale

    def loss(self, episode: Episode) -> Tensor:
        """Return the belief's cross-entropy plus its mean's angular error, on new scenes."""
        episode = augment(episode)
        evidence = spoil(evidence_of(episode.support))
        belief = self.network.believe(self.network.prior(evidence), episode.images)
        truth = rgb_to_plane(episode.lights) - belief.centres
        # The target is a Gaussian of half a bin.
        bins = (belief.grid.points - truth[:, :, None]) / belief.grid.step
        target = (-2 * bins.square().sum(dim=3)).softmax(dim=2)
        surprise = -(target * belief.log_probabilities).sum(dim=2)
        return (surprise + ANGLE_WEIGHT * angular_loss(belief.lights(), episode.lights)).mean()

    def adapt(self, support: Support) -> State:
        """Return each camera's `Prior`, as a dictionary."""
        return self.network.prior(evidence_of(support))._asdict()

    def estimate(self, state: State, images: Tensor) -> Estimate:
        """Return each belief's mean, and a bound from its spread."""
        belief = self.network.believe(Prior(**state), images)
        lights = belief.lights()
        return Estimate(lights, self.bound_scale * belief.expected_error(lights))
