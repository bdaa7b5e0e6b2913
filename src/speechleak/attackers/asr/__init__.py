"""`asr` and `asr-tuned`: attackers that start from a pretrained speech recogniser."""
