from .job import Job as Job
from .job import start as start
from .trained import Run as Run
