"""From cells of text to names, numbers and times, for every format."""
