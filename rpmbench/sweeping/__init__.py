"""Many runs at once: reading what is asked for, expanding it, and sharing out the work."""
