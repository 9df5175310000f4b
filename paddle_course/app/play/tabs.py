"""What the tabs that use a model show. All of it comes from the lessons' public functions."""

from dataclasses import dataclass
from pathlib import Path

from paddle_course import mnist, word2vec, yolo
from paddle_course.data.pictures.images import read_picture
from paddle_course.errors import CourseError
from paddle_course.report.results import Result, table
from paddle_course.runs.folders import newest_run

MAX_QUERY_LENGTH = 1000
NEIGHBOURS = 12


@dataclass(frozen=True)
class Answer:
    text: str
    figures: list[str]
    """As data URLs."""
    about_model: str = ""


def read_photo(path: Path) -> Answer:
    reading = mnist.infer(path)
    return Answer(_without_file_name(reading, reading.file), _figures(reading))


def read_drawing(path: Path) -> Answer:
    """The lesson's advice is about photos, which does not help someone who is still drawing."""
    read_picture(path)  # a file that cannot be read keeps its own message
    try:
        return read_photo(path)
    except CourseError:
        return Answer("That is no digit yet. Keep drawing, and leave a gap between digits.", [])


def detect(path: Path | None) -> Answer:
    """Search a picture, or else one of the run's own test pictures."""
    run = _newest_run("yolo")
    found = yolo.infer(path or yolo.example(run), model=run)
    about = f"The model is {run}. Its classes: {', '.join(found.classes)}."
    return Answer(_without_file_name(found, found.file), _figures(found), about)


def neighbours(query: str) -> Answer:
    if len(query) > MAX_QUERY_LENGTH:
        raise CourseError(
            f"That is {len(query):,} characters, and the limit is {MAX_QUERY_LENGTH:,}. "
            "Type a word, or a sum of a few words."
        )
    query, run = query.strip(), _newest_run("word2vec")
    answer = word2vec.infer(query, model=run, top=NEIGHBOURS)
    assert not isinstance(answer, list)  # one query has one answer
    rows = [[neighbour.word, f"{neighbour.similarity:.2f}"] for neighbour in answer.neighbours]
    word_map = word2vec.word_map([query], model=run, top=NEIGHBOURS)
    return Answer(table(["word", "cosine"], rows), _figures(word_map), f"The model is {run}.")


def _newest_run(lesson: str) -> Path:
    if run := newest_run(lesson):
        return run
    raise CourseError(
        f"There is no trained model yet. Open another terminal in {Path.cwd()}, run "
        f"`paddle-course {lesson} train`, and then try again here."
    )


def _without_file_name(result: Result, file: str) -> str:
    return str(result).removeprefix(f"{file}:").strip()


def _figures(result: Result) -> list[str]:
    return [figure.data_url() for figure in result.figures().values()]
