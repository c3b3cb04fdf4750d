"""The absl binaries: flags in, one library call, output out."""
