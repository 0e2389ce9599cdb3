"""When a pass over a loader counts, and that an interrupt never loses a batch."""

import itertools
import sys

import pytest

from support.graphs import numbered_loader

PACKAGE = "graphfeed"


def positions(batches):
    return [(batch.epoch, batch.step) for batch in batches]


@pytest.mark.parametrize("world_size", [1, 2])
def test_a_pass_that_takes_nothing_does_not_count(numbered, world_size):
    loader = numbered_loader(numbered, range(100 * world_size), rank=0, world_size=world_size)
    for epoch in range(2):
        probe = iter(loader)
        assert positions(loader) == [(epoch, 0), (epoch, 1)]
    loader.load_state_dict(loader.state_dict() | {"epoch": 7, "step": 1})
    iter(loader)
    assert positions(loader) == [(7, 1)]
    assert positions(probe) == [(8, 0), (8, 1)]


def test_passes_that_are_begun_together_have_their_own_epochs(numbered):
    loader = numbered_loader(numbered, range(50))
    assert positions(*zip(loader, loader, strict=True)) == [(0, 0), (1, 0)]
    loader.set_epoch(5)
    fifth = iter(loader)
    loader.set_epoch(9)
    assert positions(loader) + positions(fifth) == [(9, 0), (5, 0)]
    loader.set_epoch(3)
    third = iter(loader)
    loader.set_epoch(3)
    assert positions(*zip(third, loader, strict=True)) == [(3, 0), (3, 0)]


def next_with_interrupt(batches, at):
    """Raise KeyboardInterrupt before the package's `at`-th instruction. Give None if that came."""
    count = itertools.count()

    def trace(frame, event, _):
        if frame.f_globals.get("__package__") != PACKAGE:
            return None
        frame.f_trace_opcodes = True
        if event == "opcode" and next(count) == at:
            raise KeyboardInterrupt
        return trace

    sys._getframe().f_trace_opcodes = True
    sys.settrace(trace)
    try:
        return next(batches)
    except KeyboardInterrupt:
        return None
    finally:
        sys.settrace(None)


@pytest.mark.parametrize("kind", ["loader", "stream"])
def test_an_interrupt_at_any_instruction_loses_no_batch(numbered, transport, kind):
    if kind == "loader":
        batches = iter(numbered_loader(numbered, batch_size=1, transport=transport))
    else:
        sampler = numbered.sampler(fanouts=[1], transport=transport)
        batches = sampler.stream([step] for step in itertools.count())
    next(batches)
    for at in itertools.count():
        undisturbed = next_with_interrupt(batches, at)
        batch = undisturbed or next(batches)
        assert (batch.step, batch.seeds.tolist()) == (at + 1, [at + 1])
        if undisturbed:
            break
    assert at > 50
