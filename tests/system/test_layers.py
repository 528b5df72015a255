"""Includes point one way, as the table in docs/architecture.md says."""

import re
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def folder_rows():
    """The table's rows are those whose first cell names folders of src/."""
    folders = {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}
    cells = re.findall(r"^\|([^|]*)\|", (ROOT / "docs/architecture.md").read_text(), re.M)
    rows = {}
    for row, cell in enumerate(cells):
        for name in folders.intersection(re.findall(r"`(?:src/)?(\w+)/?`", cell)):
            rows.setdefault(name, row)
    return rows


def folder_of(path):
    first = Path(path).parts[0]
    return "syntax" if first == "grammar" else first


class Layers(unittest.TestCase):
    def test_a_folder_includes_only_from_rows_above(self):
        rows = folder_rows()
        files = [(path, path.relative_to(ROOT / "src")) for path in (ROOT / "src").rglob("*.[ch]*")]
        files += [(path, path.relative_to(ROOT)) for path in (ROOT / "grammar").glob("*")]
        self.assertEqual({folder_of(name) for _, name in files}, set(rows))
        wrong = [
            f"{name} includes {included}"
            for path, name in files
            for included in re.findall(r'^#\s*include "(.*/.*)"', path.read_text(), re.M)
            if folder_of(included) != folder_of(name)
            and rows.get(folder_of(included), float("inf")) >= rows[folder_of(name)]
        ]
        self.assertFalse(wrong, "\n".join(wrong))
