"""Rigid objects on tables and in bins: scenes, depth views, grasp labels and grasp trials."""
