"""The code that runs only inside a component."""
