"""The dashboard: views of the database, pushed to static pages. See docs/use-the-dashboard.md."""
