import sys

from paddle_course.app.cli import main

raise SystemExit(main(["word2vec", *sys.argv[1:]]))
