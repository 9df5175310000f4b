"""python call.py MODULE FUNCTION '[arguments, options]': time one call, without the imports."""

import importlib
import json
import sys
import time

function = getattr(importlib.import_module(sys.argv[1]), sys.argv[2])
arguments, options = json.loads(sys.argv[3])
started = time.perf_counter()
answer = function(*arguments, **options)
seconds = time.perf_counter() - started
print(json.dumps({"seconds": seconds, "score": answer if isinstance(answer, float) else None}))
