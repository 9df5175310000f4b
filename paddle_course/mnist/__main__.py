import sys

from paddle_course.app.cli import main

raise SystemExit(main(["mnist", *sys.argv[1:]]))
