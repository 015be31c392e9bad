"""The user's settings, the model file, and the files that ship with the package."""
