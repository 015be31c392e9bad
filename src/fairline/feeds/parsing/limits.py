"""How large input may be. Each limit is well above what real sources send."""

MAX_LINE_BYTES = 64 * 2**20  # also one pretty-printed reply, or one element of a JSON array
MAX_WORKBOOK_BYTES = 512 * 2**20  # unpacked, and of each sheet as CSV
MAX_WORKBOOK_MEMORY = 2 * 2**30
MAX_WORKBOOK_SECONDS = 120
MAX_JSON_NESTING = 100
MAX_UNREADABLE = 1_000_000  # records of one file that cannot even be split into fields
MAX_NAME_LENGTH = 500
MAX_HANDICAP = 100_000  # the size of a spread or total
MAX_TITLE_ROWS = 50  # above a table's header
MAX_ROW_LINES = 50  # that one CSV row may span through quoted line breaks
MAX_DAYS_AFTER_START = 500  # of a tick; a season's outright trades for a year
FIRST_YEAR, LAST_YEAR = 1980, 2100  # narrow enough to tell the units of an epoch time apart
