import sys

from stct_ros.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
