from .config import Config as Config
from .data import COURSE_TABLE as COURSE_TABLE
from .data import load_data as load_data
from .lesson import Regressor as Regressor
from .lesson import evaluate as evaluate
from .lesson import example as example
from .lesson import infer as infer
from .lesson import train as train
