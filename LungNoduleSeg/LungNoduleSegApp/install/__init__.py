"""Python packages that Slicer does not bring, installed in the background once the user has agreed."""
