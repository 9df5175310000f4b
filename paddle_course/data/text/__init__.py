"""Text: corpora and word vectors."""
