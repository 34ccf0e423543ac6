"""The benchmarks.  Each figure is a median, and figures that are compared come from runs taken in turn."""
