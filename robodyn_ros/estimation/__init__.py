"""What is inferred from measurements: smooth motion, model parameters and contacts."""
