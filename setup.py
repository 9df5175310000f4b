"""Maps data/ and the chapters into the wheel, as paddle_course/bundled. See also pyproject.toml."""

from setuptools import find_namespace_packages, setup

BUNDLED, CHAPTERS = "paddle_course.bundled", "paddle_course.bundled.notebooks"
code = find_namespace_packages(include=["paddle_course", "paddle_course.*"])
data = [f"{BUNDLED}.{name}" for name in find_namespace_packages("data")]
chapters = [f"{CHAPTERS}.{name}" for name in ("solutions", "zh", "zh.solutions")]

setup(
    packages=[*code, BUNDLED, *data, CHAPTERS, *chapters],
    package_dir={BUNDLED: "data", CHAPTERS: "notebooks"},
    package_data={"": ["*"]},
)
