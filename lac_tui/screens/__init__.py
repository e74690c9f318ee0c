"""The five pages, and the dialogs that they open."""
