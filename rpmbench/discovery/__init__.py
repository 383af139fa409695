"""Finding plugins: installed ones through the registry, and a user's own from a file."""
