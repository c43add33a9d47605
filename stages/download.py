"""Download one sequence or model."""

from stages.workspace import data, param, run
from tiepoint.lab.downloads.catalogue import find_source
from tiepoint.lab.downloads.fetch import fetch
from tiepoint.lab.downloads.mirrors import read_mirrors


def download(key: str) -> None:
    data_set, name = param("downloads", key, "set"), param("downloads", key, "name")
    fetch(find_source(data_set, name), data("raw", data_set, name), data("downloading"), read_mirrors())


if __name__ == "__main__":
    run(download)
