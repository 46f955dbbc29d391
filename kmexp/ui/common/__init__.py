"""What every page shares: the frame, the state in the address, widgets and downloads."""
