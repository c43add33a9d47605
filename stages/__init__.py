"""The commands of dvc.yaml: `stages.plan` writes every stage's order, and `stages NAME` carries one out."""
