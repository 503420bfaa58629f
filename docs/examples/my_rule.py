import math

from tuner import rule


class MyRule(rule.Rule):
    """Pull the arms in turn, and drop each one that is `strikes` times clearly behind."""

    parameters = (
        rule.number("width", 2.0),
        rule.number("strikes", 3, whole=True, at_least=1),
        rule.SIGMA,
    )
    scratch = 1  # one row, with a number for each arm

    @staticmethod
    def run(arms, p, scratch):
        strikes = scratch[0]
        left, leader = rule.arm_count(arms), 0
        while left > 1:
            for i in range(rule.arm_count(arms)):
                if strikes[i] < p.strikes:
                    rule.pull(arms, i)
            for i in range(rule.arm_count(arms)):
                if strikes[i] < p.strikes and rule.mean(arms, i) > rule.mean(arms, leader):
                    leader = i
            radius = p.width * p.sigma / math.sqrt(rule.count(arms, leader))
            for i in range(rule.arm_count(arms)):
                lead = rule.mean(arms, leader) - rule.mean(arms, i) + rule.tolerance(arms)
                if i != leader and strikes[i] < p.strikes and lead > radius:
                    strikes[i] += 1
                    left -= strikes[i] == p.strikes
        return leader
