"""The measurements behind docs/benchmarks.md. Run them on a machine that is otherwise idle."""
