"""The command that compiles the kernels."""

import time

import click

from kmexp.experiments.running.precompile import compile_kernels


@click.command("compile")
def compile_() -> None:
    """Compile the kernels now, so that no first fit has to wait."""
    click.echo("Compiling the kernels. This can take a few minutes.", err=True)
    start = time.monotonic()
    compile_kernels()
    click.echo(f"The kernels are ready, after {time.monotonic() - start:.0f} s.")


def commands() -> list[click.Command]:
    return [compile_]
