"""Arrays in, arrays out: the loop, losses, starts, searches and estimators."""
