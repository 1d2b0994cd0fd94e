"""What the model dialog and `jupyter orion doctor` show and send."""

from jupyter_orion.events import Record


class ProviderView(Record):
    name: str
    base_url: str
    key_variable: str
    has_key: bool
    local: bool


class ModelState(Record):
    model: str
    is_fixed: bool
    """The environment or Jupyter's config names the model, and a saved choice gives way to that."""
    providers: list[ProviderView]


class ModelForm(Record):
    """A blank address or key leaves the present one."""

    provider: str
    model_id: str = ""
    base_url: str = ""
    key: str = ""


class Verdict(Record):
    ok: bool
    message: str
