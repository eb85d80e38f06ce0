"""Black-box evaluation: quality and speed against other denoisers, and tests in plugin hosts."""
