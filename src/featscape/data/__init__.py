"""Tables in and out: the bundled datasets, a user's files and accuracy tables."""
