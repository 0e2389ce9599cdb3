"""GraphStorm's own scripts, unchanged, on Graphfeed and on DistDGL."""

import functools
import os
import secrets
import shlex
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench import hosts, systems, workload
from bench.comparison import Result, compare
from bench.network import Network, network
from bench.systems import CORES, TUNED_MALLOC

SCRIPTS = {
    "link_prediction": "gsgnn_lp",
    "node_classification": "gsgnn_np",
    "edge_classification": "gsgnn_ep",
}
SCORED_SCALE = 0.002
# By default all test links share their negatives, and the score mostly follows that one draw.
LINKS = ("link_prediction", "--num-epochs=4", "--eval-negative-sampler=uniform")
SCORED = {
    "Links": (*LINKS, "--exclude-training-targets=false"),
    "Links, with exclusion": LINKS,
    "Nodes": ("node_classification", "--num-epochs=12"),
    "Edges": ("edge_classification", "--num-epochs=3"),
}


def python() -> Path:
    return Path(os.environ["GRAPHFEED_GRAPHSTORM_PYTHON"])


def environment(threads: int = 1) -> dict[str, str]:
    """The Python package comes from the wheel, and not from the build."""
    root = Path(__file__).resolve().parents[1]
    return os.environ | {
        "PATH": f"{python().parent}:{os.environ['PATH']}",
        "PYTHONPATH": f"{root}:{root / 'examples'}",
        "DGLBACKEND": "pytorch",
        "OMP_NUM_THREADS": str(threads),
        "USE_TF": "0",
        "OUTDATED_IGNORE": "1",
    }


def make_job(folder: Path, scale: float, parts: int) -> Path:
    """Return DGL's JSON. A YAML file for each task lies beside it."""
    script = [python(), "-m", "bench.peers.graphstorm_job", folder, f"--scale={scale}"]
    systems.run_checked([*map(str, script), f"--parts={parts}"], environment())
    return folder / "mag.json"


def _prepare(data: Path, nodes: int, parts: int) -> Path:
    systems.prepare(data, nodes, [])
    config, done = data / f"graphstorm{parts}/mag.json", data / f"graphstorm{parts}.done"
    if not done.exists():
        make_job(config.parent, workload.mag_scale(data), parts)
        done.touch()
    converted = config.with_suffix(".graphfeed")
    command = ["graphfeed", "import-dgl", str(config), f"--out={converted}", "--if-stale"]
    subprocess.run(command, capture_output=True, check=True)
    os.sync()
    return config


def _script(task: str, config: Path, *runner: str) -> list[str]:
    module = f"graphstorm.run.{SCRIPTS[task]}.{SCRIPTS[task]}"
    settings = [f"--cf={config.with_name(task)}.yaml", "--node-feat-name=paper:feat"]
    return [str(python()), "-m", *runner, module, *settings]


def _run_ours(script: list[str], config: Path, count: int, threads: int) -> Result:
    job = [f"--part-config={config}", "--num-trainers=1", "--num-samplers=1"]
    variables = environment(threads) | TUNED_MALLOC | {"GRAPHFEED_TOKEN": secrets.token_hex()}
    with network(count) as made:
        return hosts.run_on_each(
            made, lambda place: ["graphfeed", "host", *place, *job, "--", *script], variables
        )


def run_as_dgl_launches(
    made: Network,
    config: Path,
    command: Sequence[object],
    variables: Mapping[str, str],
    trainers: int = 1,
    samplers: int = 0,
) -> Result:
    """Start a server and the trainers on each host, with what DGL's launcher and torchrun set."""
    count = len(made.addresses)
    shared = {
        "DGL_DIST_MODE": "distributed",
        "DGL_IP_CONFIG": made.host_file,
        "DGL_CONF_PATH": config,
        "DGL_GRAPH_FORMAT": "csc,coo",
        "DGL_NUM_SERVER": 1,
        "DGL_NUM_SAMPLER": samplers,
        "DGL_NUM_CLIENT": count * trainers * (1 + samplers),
        "WORLD_SIZE": count * trainers,
        "LOCAL_WORLD_SIZE": trainers,
        "MASTER_ADDR": made.addresses[0],
        "MASTER_PORT": 29500,
        "GLOO_SOCKET_IFNAME": "eth0",
    }
    script = shlex.join(map(str, command))

    def of_host(place: list[str]) -> list[str]:
        host = int(place[1].removeprefix("--host-rank="))
        # DistDGL's trainers wait for ever for a server that has died.
        lines = ["status=0", f"DGL_ROLE=server DGL_SERVER_ID={host} {script} & server=$!"]
        for own in range(trainers):
            ranks = f"RANK={host * trainers + own} LOCAL_RANK={own}"
            lines.append(f'DGL_ROLE=client {ranks} timeout 240 {script} & trainers="$trainers $!"')
        # DistDGL's server outlives trainers that fail, or that leave without a word.
        lines.append("for each in $trainers; do wait $each || status=$?; done")
        lines.append('[ -n "$GRAPHFEED_DISTDGL" ] || { kill -9 $server; exit $status; }')
        lines.append("wait $server && exit $status")
        return ["sh", "-c", "\n".join(lines)]

    as_text = {name: str(value) for name, value in shared.items()}
    return hosts.run_on_each(made, of_host, as_text | dict(variables))


def _run_theirs(
    task: str, script: list[str], config: Path, count: int, threads: int, samplers: int
) -> Result:
    formats = {"DGL_GRAPH_FORMAT": "csc" if task == "node_classification" else "csc,coo"}
    with network(count) as made:
        command = [*script, f"--ip-config={made.host_file}", f"--part-config={config}"]
        variables = environment(threads) | TUNED_MALLOC | formats
        return run_as_dgl_launches(made, config, command, variables, samplers=samplers)


def compare_steps(task: str, count: int, data: Path, nodes: int, rounds: int) -> None:
    config = _prepare(data, nodes, count)
    script = _script(task, config, "bench.peers.time_graphstorm")
    all_threads = sorted({1, max(CORES // count, 1)})
    compare(
        f"GraphStorm's {task.replace('_', ' ')} on {count} host{'s' * (count > 1)}, per step",
        {
            f"Graphfeed, {threads} threads": functools.partial(
                _run_ours, script, config, count, threads
            )
            for threads in all_threads
        },
        {
            f"DistDGL, {threads} threads, {samplers} samplers": functools.partial(
                _run_theirs, task, script, config, count, threads, samplers
            )
            for threads in all_threads
            for samplers in range(max(CORES // count, 1) + 1)
        },
        rounds,
    )


def compare_scores(data: Path, nodes: int, rounds: int) -> None:
    print("\nGraphStorm's test scores on two hosts, for each seed")
    with tempfile.TemporaryDirectory() as folder:
        config = make_job(Path(folder), SCORED_SCALE, 2)
        for title, (task, *flags) in SCORED.items():
            ours, theirs = [], []
            for seed in range(rounds):
                script = _script(task, config, "bench.peers.score_graphstorm", str(seed))
                script += ["--fanout=5,5", "--hidden-size=32", *flags]
                ours.append(_run_ours(script, config, 2, 1)["score"])
                theirs.append(_run_theirs(task, script, config, 2, 1, 0)["score"])
            for name, scores in [("Graphfeed", ours), ("DistDGL", theirs)]:
                print(f"  {title:24}{name:12}", *(f"{each:.3f}" for each in scores), flush=True)
