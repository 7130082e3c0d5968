"""The sizes past which a table is refused."""

MAX_COLUMNS = 5_000
MAX_CATEGORIES = 50_000  # in one column
MAX_RELATIONS = 100
MAX_LINKS = 1_000  # the highest `max_links`
MAX_ID_LENGTH = 256  # every id takes the memory of the longest
MAX_CELL_LENGTH = 10_000  # in a column of categories, labels or relations
MAX_ROW_BYTES = 2_000_000  # in a text file
