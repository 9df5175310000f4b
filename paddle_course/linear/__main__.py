import sys

from paddle_course.app.cli import main

raise SystemExit(main(["linear", *sys.argv[1:]]))
