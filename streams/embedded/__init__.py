"""Running the engine over files, with no broker."""
