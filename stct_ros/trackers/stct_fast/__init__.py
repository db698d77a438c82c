"""Our own tracker: a trained matcher and the STCT ensemble on one pass of a small backbone."""
