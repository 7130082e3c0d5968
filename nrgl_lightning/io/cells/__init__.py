"""From one column of cells to numbers, dates, words or keys, however they are spelled."""
