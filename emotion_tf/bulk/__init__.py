"""Many files into one output, as `emotion-tf predict` scores them."""
