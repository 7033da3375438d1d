"""What the models share: photos, augmentation, layers, pretrained trunks and weight files."""
