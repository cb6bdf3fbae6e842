"""Tables and interaction logs, as people save them."""
