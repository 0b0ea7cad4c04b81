"""A box around each hand in every frame: from a detector and a tracker, or from landmarks.

A box is its left, top, right and bottom in pixels. Two hands are the signer's left and then their right.
"""
