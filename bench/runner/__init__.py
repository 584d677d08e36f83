"""From a suite to rows: configuration, plan, execution and the files of a run."""
