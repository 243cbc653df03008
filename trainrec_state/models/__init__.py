"""What a refresh fits: the MDPs and ability."""
