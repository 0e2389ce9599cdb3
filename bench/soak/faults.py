"""The faults that a soak injects. Each returns once it is over, or the job is left to recover."""

import random
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import graphfeed as gf
from bench.soak import growth
from bench.soak.job import Job, is_gone
from bench.soak.trainer import RANKS, Ledger

# This host's server is never killed, so that a leak there has the whole run to show in.
SPARED_HOST = RANKS - 1


@dataclass
class Scene:
    job: Job
    parts: Path
    ledger: Ledger
    rng: random.Random
    longest_cut: float

    @property
    def busy_host(self) -> int:
        """Return the host whose trainer is furthest behind, so that its samplers are busy."""
        return int(self.ledger.progress.argmin())


def kill_sampler(scene: Scene) -> None:
    scene.job.pick(scene.busy_host, "sampler", scene.rng).kill()


def kill_server(scene: Scene) -> None:
    scene.job.pick(scene.rng.randrange(SPARED_HOST), "server", scene.rng).kill()


def kill_two_servers(scene: Scene) -> None:
    """Kill two servers. The second may die while it is reconnecting to the first."""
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
    scene.job.wait_until_reconnected()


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
    scene.job.wait_until_reconnected()


def append(scene: Scene) -> None:
    """Append while trainers stay on their versions, which a restarted process must find again."""
    growth.append(scene.parts)


def refresh(scene: Scene) -> None:
    """Only two trainers move on, so that every server has to serve several versions."""
    ranks = scene.rng.sample(range(RANKS), 2)
    # Otherwise one of them would have nothing to move to.
    if growth.newest(scene.parts) in scene.ledger.wanted_versions[ranks]:
        append(scene)
    scene.ledger.wanted_versions[ranks] = growth.newest(scene.parts)


def refresh_and_kill(scene: Scene) -> None:
    """The server may die before, during or after the refresh."""
    server = scene.job.pick(scene.rng.randrange(SPARED_HOST), "server", scene.rng)
    refresh(scene)
    time.sleep(scene.rng.uniform(0, 0.02))
    server.kill()


def prune(scene: Scene) -> None:
    gf.prune(scene.parts, keep=1)


def kill_and_prune(scene: Scene) -> None:
    """Prune while a server is dead. Its trainer's version must survive until it restarts."""
    server = scene.job.pick(scene.rng.randrange(SPARED_HOST), "server", scene.rng)
    server.kill()
    scene.job.wait_until(lambda: is_gone(server))
    prune(scene)


Fault = Callable[[Scene], None]
