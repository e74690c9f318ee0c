"""The Panda effort-control experiment of Staa (2024), Appendix B. See docs/panda.md."""
