"""What is measured, by the section of the page that shows it."""

from bench.rows import studies, survey, targets
from bench.rows.row import Row

SECTIONS: dict[str, list[Row]] = {
    "targets": targets.ROWS,
    "survey": survey.ROWS,
    "files": studies.FILES,
    "backends": studies.BACKENDS,
    "variations": studies.VARIATIONS,
}
