"""The one web application: every job's live view, a site, and the review of tracks."""
