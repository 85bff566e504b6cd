"""The files a run leaves for people to read: figures, tables and the HTML report."""
