"""What a call cost, by the price table that ships with `genai-prices`. It is never fetched."""

from urllib.parse import urlsplit

from genai_prices import Usage, calc_price

from jupyter_orion.models.base import Reply
from jupyter_orion.models.providers import Endpoint


def price_of(endpoint: Endpoint, reply: Reply) -> float | None:
    provider = endpoint.provider
    if provider.local:
        return 0.0
    if reply.cost is not None:
        return reply.cost
    # OPENAI_BASE_URL may point to any provider, so the price is then looked up by the model's name alone.
    is_proxy = provider.name == "openai" and urlsplit(provider.base_url).hostname != "api.openai.com"
    usage = Usage(
        input_tokens=reply.input_tokens,
        output_tokens=reply.output_tokens,
        cache_read_tokens=reply.cached_tokens,
        cache_write_tokens=reply.cache_write_tokens,
    )
    try:
        return float(calc_price(usage, endpoint.model_id, provider_id=None if is_proxy else provider.name).total_price)
    except LookupError, ValueError:
        return None
