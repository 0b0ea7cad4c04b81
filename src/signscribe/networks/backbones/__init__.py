"""Picture encoders. Each takes (frames, size, size, 3) RGB bytes and gives a vector for every frame."""
