"""Many runs at once: reading what is asked for, spelling it out, and sharing out the work."""
