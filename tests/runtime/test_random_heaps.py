"""Random programs whose leaks are known: see subjects/random_heap.c."""

import pytest

import harness

WAYS = {
    "builtin": ([], {}),
    "glibc": (["--allocator", "native"], {}),
    "jemalloc": (["--allocator", "jemalloc"], {}),
    "perturbed": ([], {"MALLOC_PERTURB_": "77"}),
}


def results(leaktrace, program, way, seeds, *arguments):
    """For each seed: the result, and the program's own count of lost blocks, their bytes, and the covered ones."""
    options, env = WAYS[way]
    for seed in seeds:
        result = leaktrace.run(program, str(seed), *arguments, options=options, env=env)
        yield seed, result, *map(int, result.stdout.split())


def lost(result):
    return tuple(map(sum, zip(result.total("definite"), result.total("indirect"))))


@pytest.fixture
def program(build):
    return build(harness.SUBJECTS / "random_heap.c")


@pytest.mark.parametrize("seeds", [range(24), pytest.param(range(24, 600), marks=pytest.mark.thorough)])
@pytest.mark.parametrize("way", WAYS)
def test_exactly_the_lost_blocks_are_found(leaktrace, program, way, seeds):
    for seed, result, blocks, size, _ in results(leaktrace, program, way, seeds):
        assert (seed, result.status, lost(result)) == (seed, 23 if blocks else 0, (blocks, size))


@pytest.mark.parametrize("way", ["builtin", "glibc", "jemalloc"])
def test_a_dangling_pointer_hides_only_what_it_points_to(leaktrace, program, way):
    for seed, result, blocks, _, covered in results(leaktrace, program, way, range(24), "dangling"):
        assert (seed, result.status, lost(result)[0]) == (seed, 23 if blocks > covered else 0, blocks - covered)
