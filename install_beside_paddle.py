"""Install paddle_course and all that it needs, but leave the installed Paddle as it is.

    python install_beside_paddle.py [EXTRA ...]

A plain `pip install .` does not know that paddlepaddle-gpu is Paddle, and replaces it with the
CPU build.
"""

import subprocess
import sys
from pathlib import Path

LIST_REQUIREMENTS = "import importlib.metadata as m; print(*m.requires('paddle-course'), sep='\\n')"


def python(*arguments: str) -> str:
    """The output is captured and printed, since a notebook does not show a child process's own."""
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
    return done.stdout


def main(extras: list[str]) -> None:
    print("Installing paddle_course. This can take a few minutes.", flush=True)
    python("-m", "pip", "install", "--no-deps", str(Path(__file__).resolve().parent))
    by_extra: dict[str, list[str]] = {}
    for line in python("-c", LIST_REQUIREMENTS).splitlines():
        # For example: flask>=3.1; extra == "play"
        requirement, _, extra = line.partition("extra == ")
        if not requirement.startswith(("paddlepaddle", "paddle-course")):
            requirement = requirement.removesuffix("; ").removesuffix(" and ")
            by_extra.setdefault(extra.strip('"'), []).append(requirement)
    if unknown := set(extras) - set(by_extra):
        sys.exit(f"There is no extra called {', '.join(unknown)}. See docs/install.md.")
    python("-m", "pip", "install", *(item for extra in ["", *extras] for item in by_extra[extra]))
    print("Done. In a notebook, restart the kernel now.")


if __name__ == "__main__":
    main(sys.argv[1:])
