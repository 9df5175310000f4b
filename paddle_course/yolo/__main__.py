import sys

from paddle_course.app.cli import main

raise SystemExit(main(["yolo", *sys.argv[1:]]))
