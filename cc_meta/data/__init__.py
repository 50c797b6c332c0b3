"""From files to data folders, tasks and episodes."""
