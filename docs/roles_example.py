"""An example authorizer with four roles. Put it on the server's Python path and, in Jupyter's config, set:

c.ServerApp.authorizer_class = "roles_example.RoleAuthorizer"
c.RoleAuthorizer.roles = {"USERNAME": "admin"}
"""

from fnmatch import fnmatchcase

from jupyter_server.auth import Authorizer, User
from jupyter_server.base.handlers import JupyterHandler
from traitlets import Dict, Unicode

# Patterns of "ACTION RESOURCE". The right to execute orion:runs amounts to shell access.
USE = ["read orion:agents", "read orion:runs", "execute orion:runs"]
PERMISSIONS = {
    "admin": ["*"],
    "builder": [*USE, "write orion:agents", "write orion:agents/*", "write orion:runs"],
    "auditor": ["read orion:*"],
    "user": USE,
}


class RoleAuthorizer(Authorizer):
    roles = Dict(Unicode(), help="The role of each user name. Others get nothing.").tag(config=True)

    def is_authorized(self, handler: JupyterHandler, user: User, action: str, resource: str) -> bool:
        role = self.roles.get(user.username)
        if role and not resource.startswith("orion:"):
            # Jupyter's own kernels and terminals would give an auditor a shell all the same.
            return role != "auditor" or action == "read"
        return any(fnmatchcase(f"{action} {resource}", pattern) for pattern in PERMISSIONS.get(role or "", []))
