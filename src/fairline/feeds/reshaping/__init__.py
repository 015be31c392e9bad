"""Tables that are not one tick to a row, such as scrapers and archives save: their layout, and their ticks."""
