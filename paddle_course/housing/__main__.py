import sys

from paddle_course.app.cli import main

raise SystemExit(main(["housing", *sys.argv[1:]]))
