"""The user's files: found in a folder or an archive, decoded once, and kept in a cache."""
