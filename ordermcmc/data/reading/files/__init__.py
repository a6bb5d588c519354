"""Each kind of file or frame, turned into cells."""
