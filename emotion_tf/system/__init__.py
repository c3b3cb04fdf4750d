"""What the process needs of the machine: whole writes, threads, progress and framework settings."""
