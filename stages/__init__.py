"""One short module for each stage in dvc.yaml: read params and tables, call the library, write tables."""
