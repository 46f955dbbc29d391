"""From a user's file to a dataset: open the source, plan, stage every cell as text, then convert explicitly."""
