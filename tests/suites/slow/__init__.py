"""What takes too long, or fetches too much, to be part of CI: `make test-slow`."""
