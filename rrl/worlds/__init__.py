"""What stands between an environment and a learner."""
