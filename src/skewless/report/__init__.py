"""Results as terminal tables, figures, pages and exports. Computes nothing."""
