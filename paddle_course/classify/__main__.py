import sys

from paddle_course.app.cli import main

raise SystemExit(main(["classify", *sys.argv[1:]]))
