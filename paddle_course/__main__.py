from paddle_course.app.cli import main

raise SystemExit(main())
