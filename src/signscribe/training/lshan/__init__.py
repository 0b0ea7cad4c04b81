"""The stages that come before LS-HAN's own training: the hand detector, single signs, and the C3D."""
