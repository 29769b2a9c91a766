"""What a thin client may see, what it predicts, and when it plays an effect."""
