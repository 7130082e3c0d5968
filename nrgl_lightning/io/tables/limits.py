"""The sizes past which a table is refused. They turn a wrong file into a message, before it fills the memory."""

MAX_COLUMNS = 5_000
MAX_CATEGORIES = 50_000  # in one column
MAX_RELATIONS = 100
MAX_LINKS = 1_000  # the highest `max_links`
MIN_RING_LINKS = 2  # a row in a ring has a neighbour on either side
MAX_ID_LENGTH = 256  # every id takes the memory of the longest
MAX_CELL_LENGTH = 10_000  # in a column of categories, labels or relations
MAX_ROW_BYTES = 2_000_000  # in a text file
HEADER_LINES = 50  # how far down a text file's header may be
MAX_ZIP_BYTES = 2_000_000_000  # of the tables in a zip file, unpacked
MAX_ZIP_TABLES = 10_000
MAX_WORKBOOK_BYTES = 500_000_000  # unpacked
MAX_SHEET_CELLS = 20_000_000  # in the rectangle around a sheet's filled cells
