"""The playground: a page on this computer for trying the lessons by hand."""

import importlib.util
from dataclasses import dataclass
from typing import NoReturn

from paddle_course.errors import CourseError
from paddle_course.options import Command, Options, option


@dataclass(frozen=True, kw_only=True)
class PlayOptions(Options):
    port: int = option(7860, "on 127.0.0.1; 0 takes any free one", "N", (0, 65535))


COMMAND = Command(
    "play", PlayOptions, "draw digits, move a box and add up words, in a browser", ["", "--port 0"]
)


def play(port: int = PlayOptions.port) -> NoReturn:
    """Serve the page until Ctrl-C."""
    if not importlib.util.find_spec("flask"):
        raise CourseError("The page needs Flask. Run `pip install flask` (the `play` extra).")
    from paddle_course.app.play.server import make_server
    from paddle_course.report.progress import note

    with make_server(port) as server:
        # Import Paddle now, on the main thread, so that the first answer does not wait for it.
        importlib.import_module("paddle_course.backend.setup")
        note(f"Open http://127.0.0.1:{server.port} in a browser. Ctrl-C stops it.")
        server.serve_forever()
    raise KeyboardInterrupt  # Werkzeug has caught the user's Ctrl-C, and returned
