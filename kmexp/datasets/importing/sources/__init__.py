"""Getting the cells out of each kind of file, with nothing guessed about their values."""
