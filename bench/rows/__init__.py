"""What is measured, by the section of the page that shows it."""

from bench.rows import ends, gpu, hdbscan, interior, linkage, radius, studies, survey, targets
from bench.rows.row import Row

SECTIONS: dict[str, list[Row]] = {
    "targets": targets.ROWS,
    "hdbscan": hdbscan.ROWS,
    "hdbscan_scale": hdbscan.SCALE,
    "linkage": linkage.ROWS,
    "radius": radius.ROWS,
    "ends": ends.ROWS,
    "interior": interior.ROWS,
    "survey": survey.ROWS,
    "files": studies.FILES,
    "sparse-files": studies.SPARSE_FILES,
    "variations": studies.VARIATIONS,
    "gpu": gpu.ROWS,
    "backends": studies.BACKENDS,  # last, so that a row that it shares has all its times from one pass
}
