"""Transcripts to files: which format, under which name, and the captioned video."""
