"""Pictures, videos and boxes, from the files that people save."""
