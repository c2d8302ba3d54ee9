"""What the command does once its arguments are read."""
