"""What the fits say. Data frames in, and data frames and sentences out."""
