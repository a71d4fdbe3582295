"""What each service does with a request, in health and under each fault."""

from lab.shop.heap import KIB
from lab.shop.pod import Blueprint, Refusal, Visit

BAD_CHECKOUT_VERSION = "v812"
FLAKY_FRONTEND_VERSION = "v2043"

# Conditions that a fault can put a pod in.
BROKEN_DISK = "broken disk"
EXPIRED_CERTIFICATE = "expired certificate"
LEAKING = "leaking"
LIVE_RANKING = "live ranking"
RECONCILING = "reconciling"
SLOW_PROCESSOR = "slow processor"


async def show_products(visit: Visit) -> None:
    await visit.call("catalog", "GET /products")
    await visit.work(6)
    if visit.pod.who.version == FLAKY_FRONTEND_VERSION and visit.chance(0.1):
        raise Refusal(500, "the product template has no block named offers")
    if visit.chance(0.2):
        visit.log("INFO", f"rendered the product list for session {visit.query.get('session')}")


async def show_cart(visit: Visit) -> None:
    await visit.call("cart", "GET /items")
    await visit.work(4)


async def check_out(visit: Visit) -> None:
    await visit.call("checkout", "POST /orders")
    await visit.work(4)


async def list_products(visit: Visit) -> None:
    if BROKEN_DISK in visit.pod.conditions and visit.chance(0.85):
        raise Refusal(500, "cannot read /var/cache/catalog/index: input/output error")
    await visit.work(8)
    if visit.chance(0.4):
        await visit.call("database", "GET /rows")
    if LIVE_RANKING in visit.pod.conditions:
        for _ in range(4):
            await visit.call("database", "GET /rows")
            await visit.work(90)
    if visit.chance(0.03):
        visit.log("WARN", f"product {visit.pod.random.randrange(1000, 9999)} has no thumbnail")


async def list_items(visit: Visit) -> None:
    if LEAKING in visit.pod.conditions:
        visit.pod.heap.leak(256 * KIB)
    await visit.work(4)
    await visit.call("database", "GET /rows")
    if visit.chance(0.1):
        visit.log("INFO", f"restored the cart of session {visit.query.get('session')}")


async def place_order(visit: Visit) -> None:
    await visit.call("cart", "GET /items")
    await visit.work(10)
    country = billing_country(visit.query, visit.pod.who.version)
    await visit.call("payments", "POST /charges")
    await visit.call("database", "POST /rows")
    visit.log("INFO", f"placed order {visit.pod.random.randrange(10**5, 10**6)} for {country}")


def billing_country(order: dict[str, str], version: str) -> str:
    if version == BAD_CHECKOUT_VERSION:
        # Guests' orders have none.
        return order["billing_country"].upper()
    return order.get("billing_country", "us").upper()


async def charge_card(visit: Visit) -> None:
    if EXPIRED_CERTIFICATE in visit.pod.conditions and visit.chance(0.6):
        await visit.work(12)
        raise Refusal(500, "TLS handshake with the card processor failed: certificate has expired")
    await visit.work(700 if SLOW_PROCESSOR in visit.pod.conditions else 35)
    if visit.chance(0.03):
        raise Refusal(402, "the card was declined")
    await visit.call("database", "POST /rows")
    visit.log("INFO", f"captured {visit.pod.random.randrange(500, 20000)} cents")


async def read_rows(visit: Visit) -> None:
    if visit.chance(0.005):
        await visit.work(60)
        visit.log("WARN", "slow query: sequential scan on products")
    await visit.work(3)


async def write_rows(visit: Visit) -> None:
    await visit.work(6)
    if visit.chance(0.006):
        raise Refusal(500, "deadlock detected, transaction rolled back")


async def run_job(visit: Visit) -> None:
    await visit.call("database", "GET /rows")
    reconciling = RECONCILING in visit.pod.conditions
    await visit.pod.meter.compute(visit.pod.random.uniform(0.25, 0.35) if reconciling else 0.004)
    if visit.chance(0.2):
        work = "reconciled {} ledger entries" if reconciling else "sent {} receipts"
        visit.log("INFO", work.format(visit.pod.random.randrange(2, 40)))


FRONTEND_ROUTES = {
    "GET /products": show_products,
    "GET /cart": show_cart,
    "POST /checkout": check_out,
}
BLUEPRINTS = (
    Blueprint("frontend", "v2041", 2, FRONTEND_ROUTES),
    Blueprint("checkout", "v811", 2, {"POST /orders": place_order}),
    Blueprint("cart", "v96", 2, {"GET /items": list_items}),
    Blueprint("catalog", "v57", 3, {"GET /products": list_products}),
    Blueprint("payments", "v340", 2, {"POST /charges": charge_card}),
    Blueprint("database", "v15", 1, {"GET /rows": read_rows, "POST /rows": write_rows}),
    Blueprint("worker", "v23", 1, {"POST /jobs": run_job}),
)
