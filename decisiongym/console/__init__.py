"""What commands share: their arguments, their output and progress bars."""
