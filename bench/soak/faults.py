"""What a soak does to its job. Each fault returns once it is over, or left to the job to mend."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from bench.soak.job import Job, is_gone
from bench.soak.trainer import RANKS

# Its server is never killed, so that a leak there has the whole run to show in.
SPARED_HOST = RANKS - 1


@dataclass
class Scene:
    job: Job
    rng: random.Random
    busy_host: int  # Its trainer is the furthest behind, so its samplers are at work.
    longest_cut: float


def kill_sampler(scene: Scene) -> None:
    scene.job.pick(scene.busy_host, "sampler", scene.rng).kill()


def kill_server(scene: Scene) -> None:
    scene.job.pick(scene.rng.randrange(SPARED_HOST), "server", scene.rng).kill()


def kill_two_servers(scene: Scene) -> None:
    """The second may die while it is finding the first again."""
    for rank in scene.rng.sample(range(SPARED_HOST), 2):
        scene.job.pick(rank, "server", scene.rng).kill()
        time.sleep(scene.rng.uniform(0, 0.1))


def stop_sampler(scene: Scene) -> None:
    sampler = scene.job.pick(scene.busy_host, "sampler", scene.rng)
    sampler.suspend()
    scene.job.wait_until(lambda: is_gone(sampler))


def stop_server(scene: Scene) -> None:
    server = scene.job.pick(scene.rng.randrange(SPARED_HOST), "server", scene.rng)
    server.suspend()
    scene.job.wait_until(lambda: is_gone(server))


def pause_server(scene: Scene) -> None:
    server = scene.job.pick(scene.rng.randrange(RANKS), "server", scene.rng)
    server.suspend()
    time.sleep(scene.rng.uniform(0.1, 1))
    server.resume()


def cut_link(scene: Scene) -> None:
    assert scene.job.links
    rank = scene.rng.randrange(RANKS)
    scene.job.links.set_link(rank, up=False)
    time.sleep(scene.rng.uniform(0.1, scene.longest_cut))
    scene.job.links.set_link(rank, up=True)


Fault = Callable[[Scene], None]
