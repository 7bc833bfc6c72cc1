"""The lessons: their files, replay, exercises and static site."""
