"""A support set as the locus model's evidence, and training's ways of spoiling it."""

import math

import torch

from cc_meta.data.episode import Support
from cc_meta.networks.locus_plane import rgb_to_plane
from cc_meta.networks.locus_prior import Evidence

LOCUS_ONLY, LOCUS_AND_LABELS, NOTHING, LOPSIDED, CARELESS = 0.22, 0.13, 0.02, 0.2, 0.25
"""Shares of training tasks. In a careless one, a tenth of the labels are wrong."""

LABEL_NOISE, WRONG_LABEL_NOISE, LOCUS_NOISE = 0.005, 0.4, 0.025
"""Standard deviations in the plane. The last stands for one unit's departure from its matrices."""


def evidence_of(support: Support) -> Evidence:
    """Return all of a support set's labels, and its locus unless that is zero."""
    has_locus = (support.locus.amax(dim=(1, 2)) > 0).to(support.locus)[:, None]
    labels, locus = (rgb_to_plane(rgb.clamp_min(1e-6)) for rgb in (support.lights, support.locus))
    return Evidence(labels, torch.ones_like(labels[..., 0]), locus, has_locus)


def spoil(evidence: Evidence) -> Evidence:
    """Return what a user might have had of each task's evidence: less, lopsided or partly wrong.

    The number of labels kept is even in its logarithm, from one to all. Shapes stay the same.
    """
    labels, _, locus, has_locus = evidence
    tasks, shots = labels.shape[:2]
    amount, kind, lopsided, careless = torch.rand(4, tasks, 1, device=labels.device)
    luck, slip = torch.rand(2, tasks, shots, device=labels.device)

    has_locus = has_locus * (kind < LOCUS_ONLY + LOCUS_AND_LABELS)
    unlabelled = ((kind < LOCUS_ONLY) & (has_locus > 0)) | (kind > 1 - NOTHING)
    count = (amount * math.log(shots + 1)).exp().floor() * ~unlabelled
    leaning = 4 * torch.randn_like(amount) * (lopsided < LOPSIDED)
    place = (luck + leaning * labels[..., 0]).argsort(dim=1).argsort(dim=1)

    wrong = (careless < CARELESS) & (slip < 0.1)
    noise = torch.randn_like(labels) * (LABEL_NOISE + WRONG_LABEL_NOISE * wrong[..., None])
    shift, tilt = LOCUS_NOISE * torch.randn(2, tasks, 1, 2, device=locus.device)
    along = torch.linspace(-1, 1, locus.shape[1], device=locus.device)[:, None]
    return Evidence(
        labels + noise, (place < count).to(labels), locus + shift + tilt * along, has_locus
    )
