"""A stage, as the flows know it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    """One of `flows.ledger.plan`'s entries. `changed` is DVC's verdict at the start of the run."""

    name: str
    parents: list[str]
    gpu: bool
    changed: bool
    deps: list[str]
    outs: list[str]
    metrics: list[str]

    @property
    def draws(self) -> bool:
        return any(out.startswith("reports/") for out in self.outs)
