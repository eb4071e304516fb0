"""Conversion of input records of each supported form to documents."""
