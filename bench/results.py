"""The measurements, kept as JSON: for each row, a record for each peer, or for each setting of Trivet."""

import json
from pathlib import Path
from typing import Any

Record = dict[str, Any]  # seconds and peak_bytes, or a fault, or both


class Results:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.rows: dict[str, dict[str, Record]] = json.loads(path.read_text()) if path.exists() else {}

    def __getitem__(self, name: str) -> dict[str, Record]:
        return self.rows.get(name, {})

    def __setitem__(self, name: str, records: dict[str, Record]) -> None:
        self.rows[name] = records
        partial = self.path.with_suffix(".partial")
        partial.write_text(json.dumps(self.rows))
        partial.replace(self.path)
