"""The steps of one repair, as an editor-neutral, cancellable stream of events."""
