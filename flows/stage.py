"""A stage, as the flows know it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    """One of `flows.ledger.plan`'s entries. `changed` is DVC's verdict at the start of the run.

    `inputs` are the files that it reads, and `code` those of its fingerprint.
    """

    name: str
    parents: list[str]
    gpu: bool
    changed: bool
    inputs: list[str]
    code: list[str]
    outs: list[str]

    @property
    def draws(self) -> bool:
        return any(out.startswith("reports/") for out in self.outs)
