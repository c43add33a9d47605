"""Patch sets, and training of descriptors on them."""
