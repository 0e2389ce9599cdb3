"""The draws of docs/reference/sampling.md, in plain Python.

An edge here is (source, edge ID, weight).
"""

import bisect
import functools
import itertools

MASK = 2**64 - 1


def mix(value):
    value = (value ^ (value >> 30)) * 0xBF58476D1CE4E5B9 & MASK
    value = (value ^ (value >> 27)) * 0x94D049BB133111EB & MASK
    return value ^ (value >> 31)


def derive(key, *counters):
    return functools.reduce(
        lambda key, n: mix(key + (n + 1) * 0x9E3779B97F4A7C15 & MASK), counters, key
    )


def pick(key, counter, bound):
    return derive(key, counter) * bound >> 64


def uniform(key, edges, fanout, replace):
    if replace:
        return [edges[pick(key, i, len(edges))] for i in range(fanout)]
    positions = []
    for i, highest in enumerate(range(len(edges) - fanout, len(edges))):
        position = pick(key, i, highest + 1)
        positions.append(highest if position in positions else position)
    return [edges[position] for position in positions]


def whole_weights(weights):
    scale = 2 ** (63 - len(weights).bit_length())
    heaviest = max(weights, default=1)
    return [max(int(weight / heaviest * scale), 1) for weight in weights]


def weighted(key, edges, allowed, fanout, replace):
    """`edges` still has the excluded ones."""

    def pick_from(some, counter):
        sums = list(itertools.accumulate(weight for _, _, weight in some))
        return some[bisect.bisect_right(sums, pick(key, counter, sums[-1]))]

    drawn, left = [], list(allowed)
    for i in range(fanout):
        edge = pick_from(edges, i)
        drawn.append(edge if edge in left else pick_from(left, fanout + i))
        if not replace:
            left.remove(drawn[-1])
    return drawn


def by_layer(key, next_key, turned, edges, fanout):
    def number(source):
        fingerprint = derive(0, source) >> 32
        phase = fingerprint * 0x9E3779B1 & 0xFFFFFFFF
        value = fingerprint ^ (next_key if phase < turned else key) >> 32
        value = (value ^ value >> 16) * 0x85EBCA6B & 0xFFFFFFFF
        value = (value ^ value >> 13) * 0xC2B2AE35 & 0xFFFFFFFF
        return value ^ value >> 16

    return [edge for edge in edges if number(edge[0]) * len(edges) < fanout << 32]
