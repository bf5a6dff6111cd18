from pathlib import Path

import pytest

from cuda_ls.cli.main import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsysbinary):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, files=None):
        for name, text in (files or {}).items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return main(list(arguments)), *(each.decode(errors="replace") for each in capsysbinary.readouterr())

    return run
