"""The test runner: `make test`, or `python3 -m tests.runner [FILE_OR_FOLDER...]` once all is built."""
