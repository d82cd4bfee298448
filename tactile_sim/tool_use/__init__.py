"""Pouring and scooping with a free-flying tool."""
