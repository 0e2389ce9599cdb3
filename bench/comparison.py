"""Times Graphfeed and its peers in turn, and prints the ratios."""

import statistics
from collections.abc import Callable, Mapping, Sequence

Result = dict[str, float]
Runs = Mapping[str, Callable[[], Result]]

# The fraction by which each figure may differ between two systems that have done the same work.
TOLERANCES = {"nodes": 0.02, "edges": 0.02, "in the output's sum": 1e-5}
APART_FROM_MODEL = "ms apart from it"


def describe(name: str, results: Sequence[Result]) -> str:
    """The medians of a system's runs, and the range of its times."""
    medians = {key: statistics.median(result[key] for result in results) for key in results[0]}
    times = [result["ms"] for result in results]
    form = ".1f" if min(times) >= 2 else ".3f"
    line = (
        f"  {name:42}{medians.pop('ms'):8{form}} ms  ({min(times):{form}} to {max(times):{form}})"
    )
    return line + "".join(f"  {value:,.0f} {key}" for key, value in medians.items())


def compare(title: str, ours: Runs, peers: Runs, rounds: int, may_do_more: bool = False) -> None:
    """The peer gets its best setting: all are tried once, and the best two stay in the race.

    Systems alternate, so that a change in the machine's speed falls on all of them. With
    `may_do_more`, a ratio is void only if Graphfeed's batches are the smaller.
    """
    print(f"\n{title}", flush=True)
    runs = {**ours, **peers}
    results = {name: [run()] for name, run in runs.items()}
    finalists = sorted(peers, key=lambda name: results[name][0]["ms"])[:2]
    for _ in range(rounds - 1):
        for name in [*ours, *finalists]:
            results[name].append(runs[name]())

    def median(name: str, key: str = "ms") -> float:
        return statistics.median(result[key] for result in results[name])

    best = min(finalists, key=median)
    for name, each in results.items():
        ratio = f"  {median(best) / median(name):.2f}x" if name in ours else ""
        if ratio and APART_FROM_MODEL in each[0]:
            least = min(median(peer, APART_FROM_MODEL) for peer in peers)
            ratio += f", or {least / median(name, APART_FROM_MODEL):.1f}x apart from the model"
        print(describe(name, each) + ratio, flush=True)
    print(f"  ratios are against {best}")

    for name in ours:
        for key in TOLERANCES.keys() & results[best][0].keys():
            excess = median(name, key) / median(best, key) - 1
            if (-excess if may_do_more else abs(excess)) > TOLERANCES[key]:
                raise SystemExit(
                    f"{name} and {best} differ in {key} per batch, so the ratio is void"
                )
