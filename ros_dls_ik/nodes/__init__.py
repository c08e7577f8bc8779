"""One module or folder for each executable. They hold no mathematics."""
