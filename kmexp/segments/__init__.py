"""Customer segments: profiles, saved models and recommendations."""
