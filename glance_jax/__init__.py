"""GlanceNet: the single-pass grid detector, with its loss, labels, decoding and AP."""
