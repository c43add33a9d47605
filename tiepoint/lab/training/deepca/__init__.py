"""Training of DeepCA-VO."""
