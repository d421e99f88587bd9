"""The `radjax` command. Each subcommand is a module with `add_arguments(parser)` and
`run(arguments)`, which must not touch JAX until it runs, so that `--help` is instant."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

import radjax as rj
from radjax.cli import startup

_ABOUT = "Radio imaging by maximum likelihood, Cramér–Rao bounds and array design."
COMMANDS = {
    "demo": "simulate an observation, image it and draw the result",
    "simulate": "write a simulated observation",
    "image": "make images from an observation",
    "compare": "race solvers on one observation",
    "bound": "compute Cramér–Rao bounds for an array and a sky",
    "design": "optimize an array's layout",
    "inspect": "describe an observation file",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    words = list(sys.argv[1:] if argv is None else argv)
    if argv is None and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every terminal has χ².
    parser = argparse.ArgumentParser(prog="radjax", description=_ABOUT)
    parser.add_argument("--version", action="version", version=f"radjax {rj.__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        sentence = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=sentence)
        if words[:1] == [name]:
            module = import_module(f"radjax.cli.{name}")
            module.add_arguments(command)
    arguments = parser.parse_args(words or ["--help"])
    try:
        if argv is None:
            startup.prepare()
        status = module.run(arguments) or 0
        print(end="", flush=True)  # A closed pipe must show here, not as Python exits.
        return status
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes again.
        return 141
    except rj.InputError as error:
        print(f"radjax: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        print("radjax: interrupted", file=sys.stderr)
        return 130
    finally:
        if argv is None:
            gc.freeze()  # Spares Python a last search for garbage among JAX's objects.
