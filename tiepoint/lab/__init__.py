"""The demo, training, studies, the report and downloads."""
