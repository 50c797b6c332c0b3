"""Which labelled shots each query is adapted on.

Every draw scores every image of the camera, so all methods answer the same queries. No image is
scored by a model whose support held it, or another image with the very same label.
"""

import zlib
from typing import NamedTuple

import numpy as np

from cc_meta.data.exam import Exam
from cc_meta.data.tasks import by_distance, histogram_tasks, widen
from cc_meta.errors import InputError


class Assignment(NamedTuple):
    """One adaptation: its ``(K,)`` support images and the ``(Q,)`` images that it scores."""

    support: np.ndarray
    queries: np.ndarray


def label_groups(exam: Exam) -> np.ndarray:
    """Return numbers, ``(N,)``, that are equal for images with the very same label."""
    return np.unique(exam.images.lights.numpy(), axis=0, return_inverse=True)[1].ravel()


def check_size(exam: Exam) -> None:
    """Refuse a camera on which some image could not be given K other labels."""
    spare = len(exam.images) - np.bincount(label_groups(exam)).max()
    if spare < exam.shots:
        raise InputError(
            f"Camera {exam.camera!r} has too few different labels to draw {exam.shots} and score "
            f"the rest. Set --data.shots to {spare} or less, or leave it out with "
            "--data.exclude_cameras."
        )


def draw_assignments(exam: Exam) -> list[list[Assignment]]:
    """Return the adaptations of each draw. A trial that leaves nothing to chance has one draw."""
    check_size(exam)
    groups = label_groups(exam)
    if not exam.shots:
        return [[Assignment(groups[:0], np.arange(len(groups)))]]
    if exam.tasks == "nearest":
        return [[_nearest(exam, groups, image) for image in range(len(groups))]]
    tasks = histogram_tasks(exam.kelvin, exam.bins)
    pools = [_pool(members, exam, groups) for members in tasks]
    draws = []
    for number in range(exam.draws):
        rng = np.random.default_rng([exam.seed, zlib.crc32(exam.camera.encode()), number])
        covers = (_cover(*task, groups, exam.shots, rng) for task in zip(tasks, pools, strict=True))
        draws.append([assignment for cover in covers for assignment in cover])
    return draws


def labels_drawn(exam: Exam, draw: list[Assignment]) -> int:
    """Return how many labels the trial takes from the camera: K×M, or all that neighbours use."""
    if exam.tasks == "nearest":
        return len(np.unique(np.concatenate([assignment.support for assignment in draw])))
    return exam.shots * exam.bins


def _nearest(exam: Exam, groups: np.ndarray, image: int) -> Assignment:
    order = by_distance(exam.kelvin, exam.kelvin[image], exam.kelvin[image])
    return Assignment(order[groups[order] != groups[image]][: exam.shots], np.array([image]))


def _pool(members: np.ndarray, exam: Exam, groups: np.ndarray) -> np.ndarray:
    """Widen a bin until each of its images has K others with another label to draw."""
    pool = widen(members, exam.kelvin, exam.shots + 1)
    while (short := exam.shots - len(pool) + np.bincount(groups[pool]).max()) > 0:
        pool = widen(members, exam.kelvin, len(pool) + short)
    return pool


def _cover(
    members: np.ndarray, pool: np.ndarray, groups: np.ndarray, shots: int, rng: np.random.Generator
) -> list[Assignment]:
    """Draw K shots to score the rest of a bin, then K others to score those that were drawn."""
    assignments: list[Assignment] = []
    waiting = members
    while len(waiting):
        order = rng.permutation(pool)
        if assignments:
            # Last come the labels still to be scored, and last of all one that surely will be.
            cost = np.isin(groups[order], groups[waiting]) * 1 + (
                groups[order] == groups[waiting[0]]
            )
            order = order[np.argsort(cost, kind="stable")]
        support = order[:shots]
        seen = np.isin(groups[waiting], groups[support])
        assignments.append(Assignment(support, waiting[~seen]))
        waiting = waiting[seen]
    return [assignment for assignment in assignments if len(assignment.queries)]
