"""What the commands do, as Python functions. `emotion_tf` offers them by name, and the binaries call them."""
