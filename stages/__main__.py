"""Carry out one stage's order. A stage sees no other setting, so none can change without rerunning it."""

from stages.workspace import read_order, run
from tiepoint.lab.pipeline.orders import carry_out

run(lambda stage: carry_out(read_order(stage)["calls"]))
