"""CPNet: shadow detection, with its loss, mask folders, compositor, prediction and BER."""
