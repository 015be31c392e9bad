"""The sheets of an Excel or OpenDocument workbook, each as a file of CSV text."""

import json
import re
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fairline.errors import FairlineError
from fairline.feeds.files.input_file import InputFile
from fairline.feeds.options import ReadOptions
from fairline.feeds.parsing.limits import MAX_WORKBOOK_BYTES, MAX_WORKBOOK_MEMORY, MAX_WORKBOOK_SECONDS
from fairline.feeds.rejects import excerpt

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_STYLE_PARTS = {"xl/workbook.xml": ["xl/styles.xml"], "content.xml": ["content.xml", "styles.xml"]}  # by main part
# calamine gives a cell's number and not its format, so look for any format that shows fractions.
_XML_FRACTION = re.compile(rb'<xf [^>]*numFmtId="1[23]"|formatCode="[^"]*[?#0]/[?#\d]|<number:fraction')
# An XF record with a built-in fraction format, or the text ?/??? of a custom one.
_XLS_FRACTION = re.compile(rb"(?s)\xe0\x00\x14\x00..[\x0c\x0d]\x00|\?\x00?/\x00?\?\x00?\?\x00?\?")
_TOO_LARGE = "Save its sheets as CSV, which may be of any size"


class Sheet(InputFile):
    def __init__(self, workbook: InputFile, title: str, text: Path, is_visible: bool) -> None:
        super().__init__(str(text))
        self.name, self.rejects, self.encoding = f"{workbook.name}[{title}]", workbook.rejects, "utf_8"
        self.notes, self.uses = workbook.notes, workbook.uses
        self.title, self.is_visible = title, is_visible

    @contextmanager
    def named(self) -> Iterator[None]:
        try:
            yield
        except FairlineError as error:
            raise FairlineError(f"sheet {self.title!r}: {error}") from None


def is_workbook(file: InputFile) -> bool:
    return file.magic.startswith((_ZIP, _OLD_EXCEL))


@contextmanager
def open_sheets(file: InputFile, options: ReadOptions) -> Iterator[list[Sheet]]:
    """The sheet that the options name, or else all that are not empty. Their rejects go to `file`."""
    with file.seekable(MAX_WORKBOOK_BYTES) as path, TemporaryDirectory() as folder:
        if _shows_fractions(path, file) and not options.price_format:
            raise FairlineError(
                "it shows numbers as fractions, and a price of 5/2 would read as the decimal 2.5. "
                "Save the sheet as CSV, or if no price is such a fraction, give --price-format"
            )
        sheets = [
            Sheet(file, title, Path(folder, str(position)), is_visible or title == options.sheet)
            for position, (title, is_visible) in enumerate(_export(path, folder).items())
        ]
        if options.sheet:
            titles = [sheet.title for sheet in sheets]
            if options.sheet not in titles:
                raise FairlineError(f"it has no sheet {options.sheet!r}. Its sheets are {excerpt(', '.join(titles))}")
            sheets = [sheets[titles.index(options.sheet)]]
        if not (sheets := [sheet for sheet in sheets if sheet.head.strip()]):
            raise FairlineError("it is empty")
        yield sheets


def _shows_fractions(path: Path, file: InputFile) -> bool:
    if file.magic.startswith(_OLD_EXCEL):
        return bool(_XLS_FRACTION.search(file.magic))  # its formats come before its cells
    try:
        with zipfile.ZipFile(path) as archive:
            names = set(archive.namelist())
            if not (parts := [part for main in _STYLE_PARTS.keys() & names for part in _STYLE_PARTS[main]]):
                raise FairlineError(
                    "it is a zip archive, or a workbook other than xlsx, xls or ods. "
                    "Unpack it, or name its files as zip://*.csv::ARCHIVE"
                )
            if sum(part.file_size for part in archive.infolist()) > MAX_WORKBOOK_BYTES:
                raise FairlineError(f"it unpacks to over the limit of {MAX_WORKBOOK_BYTES >> 20} MB. {_TOO_LARGE}")
            return any(_XML_FRACTION.search(archive.read(part)) for part in names.intersection(parts))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise FairlineError(f"it is a damaged workbook or zip archive: {error}") from None


def _export(path: Path, folder: str) -> dict[str, bool]:
    script = Path(__file__).with_name("workbook_export.py")
    command = [sys.executable, "-P", *map(str, (script, path, folder, MAX_WORKBOOK_MEMORY, MAX_WORKBOOK_BYTES))]
    try:
        answer = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=MAX_WORKBOOK_SECONDS))
    except subprocess.SubprocessError:
        raise FairlineError(
            f"it is a workbook that is damaged, or over the limit of {MAX_WORKBOOK_MEMORY >> 30} GB of memory, "
            f"{MAX_WORKBOOK_BYTES >> 20} MB of text or {MAX_WORKBOOK_SECONDS} seconds. {_TOO_LARGE}"
        ) from None
    if isinstance(answer, str):
        raise FairlineError(f"it cannot be read as a workbook: {excerpt(answer)}")
    return dict(answer)
