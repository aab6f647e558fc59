"""Text files, archives, and writes that leave a file either whole or untouched."""
