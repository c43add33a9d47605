"""Patch sets, and the training of both patch descriptors."""
