"""A recogniser and a corpus, or two files of sentences, to a report."""
