"""`python -m cuda_ls.rules FOLDER` writes the rules' pages."""

import sys
from pathlib import Path

from cuda_ls.lint.pages import pages

if __name__ == "__main__":
    for name, text in pages().items():
        Path(sys.argv[1], name).write_text(text, "utf-8", newline="\n")
