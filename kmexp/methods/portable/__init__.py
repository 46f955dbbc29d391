"""An experiment's outside code as files that run on another machine."""
