"""Who is due a message, what it says, and what was sent."""
