"""Print a constraints file that pins each requirement in pyproject.toml to its lower bound."""

from importlib.metadata import requires

from packaging.requirements import Requirement

for requirement in map(Requirement, requires("paddle-course")):
    for specifier in requirement.specifier:
        if specifier.operator == ">=":
            print(f"{requirement.name}=={specifier.version}")
