"""The files that a run was trained on, and solving a task file."""
