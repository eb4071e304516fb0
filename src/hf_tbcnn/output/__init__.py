"""Output formats, and the result object that writes them."""
