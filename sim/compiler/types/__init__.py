"""What the compiler knows about a value, and how Python objects become values and back."""
