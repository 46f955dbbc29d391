"""Running outside code apart from the run, so that a crash is one failed fit.

The run (`client`) sends trials to a supervisor process, which runs no outside code. That hands them to a `fitter`
process, and replaces it when it dies.
"""
