"""SavedModel export, and the server with its page."""
