"""Bags, videos and image folders: reading and writing."""
