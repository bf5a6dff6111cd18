import sys

from cuda_ls.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
