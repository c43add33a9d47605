"""Speed beside the peers, at scale, and on a GPU."""

import os

USERS_ENVIRONMENT = dict(os.environ)
"""From before tiepoint is imported, whose settings for idle threads must not reach the peers."""
