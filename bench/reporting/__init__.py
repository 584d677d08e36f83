"""From stored rows to tables and figures. Nothing here imports torch."""
