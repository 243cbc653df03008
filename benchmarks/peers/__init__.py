"""The same job in other frameworks. Each is a script that runs as a process of its own."""
