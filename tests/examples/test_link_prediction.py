"""The link examples learn, on generated graphs and on public ones."""

import functools
import re
import resource
import subprocess
import sys

import pytest

import knowledge_graph
import wn18rr
from support import graphs, jobs, processes

EXAMPLES = jobs.ROOT / "examples"


@pytest.fixture(scope="module")
def mag_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mag") / "parts"
    subprocess.run([sys.executable, EXAMPLES / "mag_graph.py", folder, "--scale=0.002"], check=True)
    return folder


@pytest.mark.parametrize("ranks", [1, 4])
def test_the_mag_job_gives_the_same_batches_at_every_sampler_count(mag_folder, tmp_path, ranks):
    few_descriptors = functools.partial(resource.setrlimit, resource.RLIMIT_NOFILE, (256, 256))
    example = [
        sys.executable,
        EXAMPLES / "mag_links.py",
        f"--batch-size={256 // ranks}",
        "--validate-every=20",
    ]
    places = [[f"--num-trainers={ranks}", f"--num-samplers={samplers}"] for samplers in (0, 1, 4)]
    if ranks > 1:
        places.append(
            ["--num-trainers=1", "--num-samplers=4", f"--hosts={jobs.loopback_hosts(ranks)}"]
        )
    digests = []
    for place in places:
        done = processes.graphfeed(
            "launch",
            f"--part-config={mag_folder}",
            *place,
            "--",
            *example,
            cwd=tmp_path,
            preexec_fn=few_descriptors,
        )
        assert done.returncode == 0, done.stderr
        lines = jobs.lines_by_rank(done.stdout)
        assert [len(lines[rank]) for rank in range(ranks)] == [3] * ranks
        # Ranking at random among 100 would give 0.05.
        assert float(lines[0][-1].split()[-1]) > 0.15
        digests.append(
            [re.search(r"batches (\w+)", line)[1] for rank in range(ranks) for line in lines[rank]]
        )
    assert digests == [digests[0]] * len(places)


def test_wn18rr():
    assert (
        wn18rr.train(knowledge_graph.read(graphs.public_folder("wn18rr")), epochs=4, seed=0) > 0.15
    )


def test_college_messages():
    command = [
        sys.executable,
        EXAMPLES / "temporal_links.py",
        graphs.public_folder("collegemsg") / "edges.csv",
        "--epochs=1",
    ]
    # Ranking at random among 20 would give 0.17.
    assert float(subprocess.check_output(command, text=True, timeout=600).split()[-1]) > 0.6
