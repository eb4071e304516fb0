"""Resolution of entities and merging of facts across documents."""
