"""One module per file format. Each turns a file into text cells and interprets none."""
