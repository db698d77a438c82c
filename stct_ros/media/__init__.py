"""Images in and out: encodings, recordings, drawing."""
