"""The CNN particle filter: a small pretrained network, fine-tuned lazily, scores each particle."""
