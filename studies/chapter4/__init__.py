"""Chapter 4 of Hu (2018), measured again through the public API of `tuner`."""
