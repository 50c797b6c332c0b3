"""Running folds in sequence, side by side, or on a cluster. A failure stops only its own job."""

import os
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from queue import SimpleQueue
from threading import Event
from typing import Any

import torch

from cc_meta.errors import InputError
from cc_meta.files import NO_ROOM, DiskFullError, replacing
from cc_meta.loco.fold import FoldJob
from cc_meta.processes import exit_with_parent, fresh_context

FAILURE = "failure.txt"
MOST_JOBS_BY_DEFAULT = 8  # Each holds its own copy of the training images.
MOST_JOBS_ON_A_GPU = 4
GPU_BYTES_PER_FOLD = 10 * 2**30


def cores() -> int:
    """Return how many threads torch would use by itself."""
    return torch.get_num_threads()


def default_jobs(devices_per_fold: int) -> int:
    """Return how many folds fit side by side: one on each core, or several on each GPU."""
    gpus = range(torch.cuda.device_count())
    if not gpus:
        return max(1, min(cores(), MOST_JOBS_BY_DEFAULT) // devices_per_fold)
    if devices_per_fold > 1:
        return max(1, len(gpus) // devices_per_fold)
    smallest = min(torch.cuda.get_device_properties(gpu).total_memory for gpu in gpus)
    on_each = min(smallest // GPU_BYTES_PER_FOLD, MOST_JOBS_ON_A_GPU, cores() // len(gpus))
    return len(gpus) * max(1, on_each)


def run_jobs(jobs: list[FoldJob]) -> None:
    """Run jobs one after the other. One that fails leaves its cause in its folder."""
    loaded = None
    for job in jobs:
        try:
            loaded = job.complete(loaded)
        except DiskFullError:
            raise
        except Exception as error:
            cause = (
                str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            )
            with replacing(job.folder / FAILURE) as draft:
                draft.write_text(f"{cause}\n\n{traceback.format_exc()}", "utf-8")


def failure(job: FoldJob) -> str:
    """Return one line on why a job did not finish."""
    path = job.folder / FAILURE
    if not path.exists():
        return "its process was killed, perhaps for lack of memory. Try a lower --jobs."
    return f"{path.read_text('utf-8').splitlines()[0]} (details in {path})"


def run_locally(jobs: list[FoldJob], processes: int, devices_per_fold: int) -> None:
    """Run jobs in this process, or in several that share out the GPUs if there are any."""
    if processes == 1:
        run_jobs(jobs)
        return
    context = fresh_context(__name__, "cc_meta.loco.preload")
    gpus = [str(number) for number in range(torch.cuda.device_count())]
    gpus = gpus and os.environ.get("CUDA_VISIBLE_DEVICES", ",".join(gpus)).split(",")
    free: SimpleQueue[str] = SimpleQueue()
    for first in range(0, processes * devices_per_fold, devices_per_fold):
        own = range(first, first + devices_per_fold) if gpus else []
        free.put(",".join(gpus[number % len(gpus)] for number in own))
    children, stopping = [], Event()

    def run_in_child(batch: list[FoldJob]) -> None:
        visible = free.get()
        child = context.Process(target=_child, args=(batch, visible))
        child.start()  # It may wait seconds for the fork server, and miss a stop.
        children.append(child)
        if stopping.is_set():
            child.kill()
        child.join()
        free.put(visible)
        if child.exitcode in NO_ROOM:
            raise DiskFullError(child.exitcode, os.strerror(child.exitcode), str(batch[0].run.path))

    pool = ThreadPoolExecutor(processes)
    try:
        list(pool.map(run_in_child, _batches(jobs, processes)))
    finally:
        stopping.set()
        pool.shutdown(wait=False, cancel_futures=True)
        for child in children:
            child.kill()


def run_on_cluster(jobs: list[FoldJob], cluster: str, parameters: dict[str, Any]) -> None:
    """Submit an array with one job for each fold through submitit, and wait for it."""
    import submitit

    run = jobs[0].run
    try:
        executor = submitit.AutoExecutor(run.path / "submitit", cluster=cluster)
        defaults = {"name": "cc-meta", "timeout_min": 24 * 60, "cpus_per_task": run.info["threads"]}
        executor.update_parameters(**defaults | parameters)
    except (NameError, RuntimeError, AssertionError) as error:
        reason = " ".join(str(error).split())
        raise InputError(f"submitit cannot use --cluster {cluster}: {reason}") from None
    for submitted in executor.map_array(run_jobs, _batches(jobs, 1)):
        submitted.wait()


def _batches(jobs: list[FoldJob], processes: int) -> list[list[FoldJob]]:
    """Keep a fold's variants together, as they share a warm start, unless processes would idle."""
    folds = [list(batch) for _, batch in groupby(jobs, key=lambda job: (job.fold, job.seed))]
    return folds if len(folds) >= processes else [[job] for job in jobs]


def _child(jobs: list[FoldJob], gpus: str) -> None:
    if gpus:
        os.environ["CUDA_VISIBLE_DEVICES"] = gpus
    exit_with_parent()
    try:
        run_jobs(jobs)
    except DiskFullError as error:
        sys.exit(error.errno)
