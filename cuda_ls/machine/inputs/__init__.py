"""An entry point's open inputs: what is chosen for them, and the values that follow from them."""
