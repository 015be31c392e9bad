"""A script that saves each sheet of a workbook as CSV. It imports nothing of fairline, so as to start quickly.

It runs as a process of its own because calamine holds a sheet as a full grid, and aborts when that does not fit:
two cells far apart are enough.
"""

import csv
import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import python_calamine as calamine

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def export(workbook: Path, folder: Path) -> dict[str, bool]:
    """Writes a file for each sheet, named by its index. Returns whether each sheet is visible."""
    visible: dict[str, bool] = {}
    with workbook.open("rb") as file, calamine.load_workbook(file) as book:
        for about in book.sheets_metadata:
            if about.typ == calamine.SheetTypeEnum.WorkSheet and about.name not in visible:
                with (folder / str(len(visible))).open("w", encoding="utf-8", newline="") as text:
                    csv.writer(text, lineterminator="\n").writerows(_rows(book, about.name))
                visible[about.name] = about.visible == calamine.SheetVisibleEnum.Visible
    return visible


def _rows(book: calamine.CalamineWorkbook, name: str) -> Iterator[list[str]]:
    """One line for each row from the first, so that a line's number is the row's."""
    sheet = book.get_sheet_by_name(name)
    # Errors are kept, as a blank for #N/A would withdraw a price.
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    with suppress(calamine.MergedCellsNotSupported):
        for (top, left), (bottom, _) in sheet.merged_cell_ranges:
            for row in rows[top + 1 : bottom + 1]:
                row[left : left + 1] = rows[top][left : left + 1]
    return ([_text(cell) for cell in row] for row in rows)


def _text(cell: object) -> str:
    if isinstance(cell, calamine.CellError):
        return cell.value
    if not isinstance(cell, float):
        return re.sub(r"[\r\n]+", " ", str(cell))
    text = f"{cell:.15G}"  # so the id 7 is not 7.0, and one that has lost digits shows it
    return text + "0" if _LIKE_THOUSANDS.fullmatch(text) else text


def _limit_resources(memory_bytes: int, text_bytes: int) -> None:
    if sys.platform == "linux":
        import resource

        for kind, limit in {resource.RLIMIT_DATA: memory_bytes, resource.RLIMIT_FSIZE: text_bytes}.items():
            soft, hard = resource.getrlimit(kind)
            resource.setrlimit(kind, (limit if soft == resource.RLIM_INFINITY else min(soft, limit), hard))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


if __name__ == "__main__":
    _limit_resources(int(sys.argv[3]), int(sys.argv[4]))
    try:
        print(json.dumps(export(Path(sys.argv[1]), Path(sys.argv[2]))))
    except calamine.CalamineError as error:
        print(json.dumps(str(error)))
