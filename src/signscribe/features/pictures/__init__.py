"""Features that a network computes from whole pictures of the signer."""
