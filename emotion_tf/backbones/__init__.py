"""Networks that turn pixels into features, and the registry that names them."""
