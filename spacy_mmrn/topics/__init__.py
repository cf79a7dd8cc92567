"""Topic segmentation and labelling, from keywords."""
