"""ELAN's `.eaf` files: their tiers, the media that they link, and tiers of our own."""
