"""From release files to scenes with features: readers, prepared records and generators."""
