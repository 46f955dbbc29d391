"""What may be said of a segment: claims, the words for them, and their tests on rows."""
