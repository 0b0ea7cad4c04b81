"""The manifest, its importers and checks, and its division into training and validation rows."""
