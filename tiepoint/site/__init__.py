"""Watch a site: its floor, identities across cameras, lines, zones and events."""
