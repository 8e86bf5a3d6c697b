"""What every part needs, and none owns: options, limits, checked frames, files, compiling."""
