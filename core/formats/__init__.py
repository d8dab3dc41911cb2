"""What a SOURCE can be, and other programs' file formats."""
