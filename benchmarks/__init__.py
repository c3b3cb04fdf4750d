"""Speed and memory beside peers. Run a module with `python -m benchmarks.<name>` on a quiet machine."""
