"""The tests, and the generators and the checker that they use. README.md is the guide."""
