"""Several runs side by side: one table, and their curves together."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from paddle_course.report.history import History
from paddle_course.report.results import Result, table

if TYPE_CHECKING:
    from paddle_course.report.figures import Figure

# These come first: the learning rate and the like often just follow from them.
CHOICES = ("recipe", "net", "backbone", "optimizer", "loss")


@dataclass(frozen=True)
class Entry:
    name: str
    config: dict[str, Any]
    scores: dict[str, float]
    history: History


@dataclass(frozen=True, repr=False)
class Comparison(Result):
    entries: list[Entry]

    def differing_options(self) -> list[str]:
        names = dict.fromkeys(name for entry in self.entries for name in entry.config)
        names = dict.fromkeys(name for name in CHOICES if name in names) | names
        return [n for n in names if len({str(e.config.get(n)) for e in self.entries}) > 1]

    def __str__(self) -> str:
        options = self.differing_options()
        scores = list(dict.fromkeys(name for entry in self.entries for name in entry.scores))
        rows = [
            [
                entry.name,
                *(_shown(entry.config.get(name)) for name in options),
                *(_shown(entry.scores.get(name), name) for name in scores),
            ]
            for entry in self.entries
        ]
        options = ["loss function" if name == "loss" else name for name in options]
        return table(["run", *options, *scores], rows)

    def to_json(self) -> list[dict[str, Any]]:
        return [{"run": e.name, **e.scores, "config": e.config} for e in self.entries]

    def figures(self) -> dict[str, "Figure"]:
        from paddle_course.report.curves import curves

        options, histories = self.differing_options()[:3], {}
        for entry in self.entries:
            told = ", ".join(f"{name} {_shown(entry.config.get(name))}" for name in options)
            if entry.history.epochs:
                histories[f"{entry.name}: {told}" if told else entry.name] = entry.history
        return {"comparison": curves(histories)} if histories else {}


def _shown(value: object, name: str = "") -> str:
    if isinstance(value, float):
        return f"{value:.2%}" if name.endswith("accuracy") else f"{value:.5g}"
    return "-" if value is None else str(value)
