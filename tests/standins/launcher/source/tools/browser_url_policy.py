"""Which addresses are refused, and which go to a local browser although a cloud is set."""

import ipaddress
from urllib.parse import urlsplit

from tools import browser_session_cloud as settings
from tools.browser_session_cdp import get_cdp_override_raw
from tools.url_safety import is_always_blocked_url, is_safe_url
from tools.website_policy import check_website_access


def url_is_private(url):
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return host.split(".")[-1] in ("localhost", "local", "lan", "internal")


def hybrid_routes_locally(url):
    is_cloud = not get_cdp_override_raw() and settings.get_cloud_provider() is not None
    return is_cloud and settings.auto_local_for_private_urls() and url_is_private(url)


def evaluate_url_safety(url, *, auto_local=False):
    if is_always_blocked_url(url):
        return {"success": False, "error": "Blocked: URL targets a cloud metadata endpoint"}
    if not (settings.is_local_backend() or auto_local or settings.allow_private_urls() or is_safe_url(url)):
        return {"success": False, "error": "Blocked: URL targets a private or internal address"}
    rule = check_website_access(url)
    return {"success": False, "error": rule["message"]} if rule else None
