"""SAMPLE keeps totals and verdicts exact, and its estimates agree with the exact mode."""

from collections import Counter

from harness import functions

# The sizes alternate in a fixed pattern, which would bias a sampler that counted off fixed distances.
PROGRAM = """
    #include <stdlib.h>
    static void *volatile sink;
    __attribute__((noipa)) static void allocate(size_t size) { sink = malloc(size); }
    __attribute__((noipa)) static void tiny(void) { allocate(32); sink = 0; }
    __attribute__((noipa)) static void middling(void) { allocate(992); sink = 0; }
    __attribute__((noipa)) static void large(void) { allocate(4096); sink = 0; }
    __attribute__((noipa)) static void huge(void) { allocate(1 << 20); sink = 0; }
    int main(void) {
        for (int i = 0; i < 400000; i++) {
            tiny();
            if (i % 32 == 0) middling();
            if (i % 128 == 0) large();
        }
        huge();
    }
"""


def by_caller(result, field):
    amounts = Counter()
    for leak in result.report["leaks"]:
        amounts[functions(leak["stack"])[1]] += leak[field]
    return amounts


def test_estimates_are_unbiased(leaktrace, build):
    program = build(PROGRAM)
    exact, sampled = leaktrace.run(program), leaktrace.run(program, options=["--sample", "4K"])
    assert sampled.report["heap"] == exact.report["heap"]
    assert sampled.report["totals"] == exact.report["totals"]
    assert [leak["estimated"] for leak in sampled.report["leaks"]] == [True, True, True, False]
    for field in ("bytes", "blocks"):
        truth, estimate = by_caller(exact, field), by_caller(sampled, field)
        assert estimate["huge"] == truth["huge"]
        # About 3,000 samples each make a standard deviation of 1.8%, so this allows more than six of them.
        assert all(abs(estimate[name] / truth[name] - 1) < 0.12 for name in ("tiny", "middling", "large"))


def test_a_leak_that_was_not_sampled_still_fails_and_names_its_caller(leaktrace, leaky):
    result = leaktrace.run(leaky, options=["--sample", "1000G"])
    assert (result.status, result.total("definite")) == (23, (1, 100))
    assert len(result.report["leaks"][0]["stack"]) == 1
