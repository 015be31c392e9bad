"""Finding, unpacking and merging files, whatever they hold."""
