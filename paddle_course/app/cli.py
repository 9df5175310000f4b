"""The command line, made from each lesson's config classes. It holds no lesson logic."""

import argparse
import atexit
import dataclasses
import gc
import importlib
import io
import json
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stdout, suppress
from typing import Any

from paddle_course import LESSONS
from paddle_course.app.comparing import COMMAND as COMPARE
from paddle_course.app.notebooks import COMMAND as NOTEBOOKS
from paddle_course.app.play import COMMAND as PLAY
from paddle_course.app.tour import COMMAND as TOUR
from paddle_course.backend.launch import rank
from paddle_course.errors import CourseError
from paddle_course.files import refuse_to_replace, user_path
from paddle_course.options import Command, ModelOptions, NewRunOptions, flag, kind_of, takes_own
from paddle_course.report.results import Failure, Result, is_csv, printable
from paddle_course.runs.folders import new_run_folder, newest_run

OUT_OF_MEMORY = "there is not enough memory. Try less data, or a smaller --batch-size or --size."
EXAMPLES = ["tour", "mnist infer seven.jpg", "mnist train --help"]


def main(arguments: Sequence[str] | None = None) -> int:
    # Python searches the libraries' objects for garbage as they load, and again at exit.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a name that the terminal cannot show is no error
            stream.reconfigure(errors="backslashreplace")
    options = parse(sys.argv[1:] if arguments is None else arguments)
    module, command, as_json = options.pop("module"), options.pop("command"), options.pop("json")
    if rank() > 0 and command.function != "train":  # only training is shared among processes
        return 0
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: complain("warning", message)
            with redirect_stdout(sys.stderr if as_json else sys.stdout):  # a network may print
                result = run(module, command, options)
            return print_result(result, as_json) if rank() == 0 else 0
    except KeyboardInterrupt:
        hint = " Add --resume to the same command to go on." if command.function == "train" else ""
        print(f"\nStopped.{hint}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # `| head` has read enough; Python must not flush again as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (CourseError, OSError) as error:  # OSError: a home folder that Paddle cannot write to
        complain("error", error)
        return 2
    except MemoryError:
        complain("error", OUT_OF_MEMORY)
        return 2


def complain(kind: str, message: object) -> None:
    print(printable(f"{kind}: {message}"), file=sys.stderr)


def parse(arguments: Sequence[str]) -> dict[str, Any]:
    """The options that were given, with the `command`, its `module`, and `json`."""
    words = list(arguments)
    if "--pixels" in words[:-1]:  # argparse would take the value -1..1 for an option
        place = words.index("--pixels")
        words[place : place + 2] = [f"--pixels={words[place + 1]}"]
    given, unknown = build_parser().parse_known_args(words)
    options = vars(given)
    own_parser = options.pop("parser")
    if unknown:  # with the usage of this command, and not of the whole program
        own_parser.error(printable(f"unrecognized arguments: {' '.join(unknown)}"))
    return options


def run(module: str, command: Command, options: dict[str, Any]) -> Result:
    """Call the command's function, with the command line's own defaults for folders."""
    given = command.options(**options)  # a bad option is refused before Paddle loads
    if (out := options.get("out")) and is_csv(out):
        refuse_to_replace(user_path(out))
    function = getattr(importlib.import_module(f"paddle_course.{module}"), command.function)
    if isinstance(given, ModelOptions) and not given.model:
        if newest := newest_run(module):
            print(printable(f"Using the newest run, {newest}"), file=sys.stderr)
            options["model"] = newest
        elif given.otherwise:
            print(f"Using {given.otherwise}", file=sys.stderr)
    saves_in = module if isinstance(given, NewRunOptions) else given.saves_in
    if not saves_in or options.get("out") or options.get("resume") or rank() > 0:
        return function(**options)
    folder = new_run_folder(saves_in)
    try:
        result = function(**options, out=folder)
    finally:
        with suppress(OSError):
            folder.rmdir()  # only succeeds if nothing was saved
    if given.saves_in and folder.exists():
        print(f"The pictures are in {folder}", file=sys.stderr)
    return result


def print_result(result: Result, as_json: bool) -> int:
    parts = result if isinstance(result, list) else [result]
    failures = [part for part in parts if isinstance(part, Failure)]
    if as_json:
        print(json.dumps(result.to_json(), allow_nan=False))
    else:
        for part in parts:
            if not isinstance(part, Failure):
                print(printable(str(part)))
    print(end="", flush=True)
    for failure in failures:
        complain("error", failure)
    return 2 if failures else 0


def build_parser() -> argparse.ArgumentParser:
    style = page("The PaddlePaddle beginner course.", EXAMPLES)
    parser = argparse.ArgumentParser(prog="paddle-course", **style)
    lessons = parser.add_subparsers(metavar="COMMAND", required=True)
    add_command(lessons, "notebooks", "app.notebooks", NOTEBOOKS)
    add_command(lessons, "tour", "app.tour", TOUR)
    add_command(lessons, "play", "app.play", PLAY)
    add_command(lessons, "compare", "app.comparing", COMPARE)
    for name in LESSONS:
        about = importlib.import_module(f"paddle_course.{name}").__doc__ or ""
        commands = importlib.import_module(f"paddle_course.{name}.config").COMMANDS
        examples = [f"{verb} {command.examples[0]}" for verb, command in commands.items()]
        style = page(about, examples)
        lesson = lessons.add_parser(name, help=about[:1].lower() + about[1:-1], **style)
        verbs = lesson.add_subparsers(metavar="VERB", required=True)
        for verb, command in commands.items():
            add_command(verbs, verb, name, command)
    return parser


def add_command(
    parsers: "argparse._SubParsersAction", name: str, module: str, command: Command
) -> None:
    about = f"{command.help[0].upper()}{command.help[1:]}."
    style = page(about, command.examples)
    parser = parsers.add_parser(name, help=command.help, **style)
    parser.set_defaults(module=module, command=command, parser=parser)
    for field in dataclasses.fields(command.options):
        kind, choices = kind_of(field)
        text = field.metadata["help"] + default_of(field, command.options)
        style = {"help": text.replace("%", "%%"), "metavar": field.metadata["metavar"]}
        if field.default is dataclasses.MISSING:
            parser.add_argument(field.name, nargs="+" if kind is list else None, **style)
        elif field.metadata.get("by_position"):
            parser.add_argument(field.name, nargs="?", default=field.default, **style)
        else:
            if takes_own(field) and choices:
                style["metavar"], choices = "{" + ",".join([*choices, "FILE.py:NAME"]) + "}", None
            takes = {"type": kind, "choices": choices, **style}
            is_on = field.default is True  # then the flag turns it off: --no-accelerate
            switch = {"action": "store_false" if is_on else "store_true", "help": style["help"]}
            how = switch if kind is bool else takes
            option = flag(f"no_{field.name}" if is_on else field.name)
            parser.add_argument(option, dest=field.name, default=argparse.SUPPRESS, **how)
    parser.add_argument("--json", action="store_true", help="print the result as one JSON value")


def default_of(field: dataclasses.Field, options: type) -> str:
    recipes = getattr(options, "recipes", {})
    values = [f"{name}: {own[field.name]}" for name, own in recipes.items() if field.name in own]
    if values:
        return f" ({', '.join(values)})"
    is_worth_saying = not any(field.default is x for x in (None, False, True, dataclasses.MISSING))
    return f" (default: {field.default})" if is_worth_saying else ""


def page(about: str, examples: Sequence[str]) -> dict[str, Any]:
    """The top and the bottom of a help page."""
    lines = [f"  %(prog)s {example}".rstrip() for example in examples]
    return {
        "description": about,
        "epilog": "\n".join(["examples:", *lines]),
        "formatter_class": argparse.RawDescriptionHelpFormatter,
    }
