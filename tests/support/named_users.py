"""Lets a test act as any user, and adds a role that may edit one agent only."""

from jupyter_server.auth import IdentityProvider, User
from roles_example import PERMISSIONS

PERMISSIONS["owner-of-a"] = ["read orion:agents", "write orion:agents", "write orion:agents/a"]


class HeaderIdentity(IdentityProvider):
    def get_user(self, handler):
        name = handler.request.headers.get("X-User")
        return User(name) if name else None

    def is_token_authenticated(self, handler):
        return True
