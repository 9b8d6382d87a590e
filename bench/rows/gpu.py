"""Jobs for one H100, each with the seconds to reach. They run only when asked for, as by `bench/run gpu`."""

from bench.rows.row import Row

TARGETS = [
    ("kmedoids colours32 k=10", 0.03),
    ("kmedoids wide423 k=10", 0.02),
    ("kmedoids patches25:1000000 k=10", 3),
    ("neighbors fashion784:train queries=fashion784:test k=10", 0.005),
    ("neighbors fashion784:train queries=fashion784:test k=10 metric=cosine", 0.005),
    ("neighbors patches25:1900000 queries=100000 k=10", 0.02),
    ("neighbors patches25:1900000 queries=100000 k=100", 0.05),
    ("single-linkage patches25", 0.2),
    ("eigen shaft k=1", 0.2),
    ("eigen bone k=1", 1),
    ("eigen poisson k=1", 0.25),
]

ROWS = [Row(work, settings=("cuda",), seed=0, target=seconds) for work, seconds in TARGETS]
