"""An (s, S) stock policy: when the stock falls below s, order up to S."""


def quarter(parameters, scenario, rng):
    """Succeeds if 98% of 13 weeks' demand is met. An order arrives a week later."""
    reorder_at = parameters["s"]
    order_up_to = reorder_at + parameters["extra"]
    stock, arriving, sold, cost = order_up_to, 0, 0, 0.0
    demands = rng.poisson(scenario["demand"], 13).tolist()
    for demand in demands:
        stock += arriving
        arriving = order_up_to - stock if stock < reorder_at else 0
        sold += min(demand, stock)
        stock = max(stock - demand, 0)
        cost += stock + (60 if arriving else 0)
    return sold >= 0.98 * sum(demands), cost
