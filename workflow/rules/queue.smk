# On a cluster, the rules that are small for most cases go to the queue for the large ones.

LARGE = [case for case in RUN.cases.values() if MACHINE.queues(case)]


use rule prepare as prepare_queued with:
    wildcard_constraints:
        case=one_of(case.name for case in LARGE),
    localrule: False


ruleorder: prepare_queued > prepare


use rule merge as merge_queued with:
    wildcard_constraints:
        case=one_of(case.name for case in LARGE),
    localrule: False


ruleorder: merge_queued > merge


use rule analyse as analyse_queued with:
    wildcard_constraints:
        case=one_of(case.name for case in LARGE),
    localrule: False


ruleorder: analyse_queued > analyse


use rule insights as insights_queued with:
    wildcard_constraints:
        case=one_of(case.name for case in LARGE if case.insights),
    localrule: False


ruleorder: insights_queued > insights


use rule essentials as essentials_queued with:
    wildcard_constraints:
        case=one_of(case.name for case in LARGE if not case.insights),
    localrule: False


ruleorder: essentials_queued > essentials > insights


use rule pool as pool_queued with:
    wildcard_constraints:
        case=one_of(case.name for case in LARGE),
    localrule: False


ruleorder: pool_queued > pool


use rule sampled as sampled_queued with:
    wildcard_constraints:
        case=one_of(case.name for case in LARGE),
    localrule: False


ruleorder: sampled_queued > sampled


use rule honest as honest_queued with:
    wildcard_constraints:
        case=one_of(case.name for case in LARGE),
    localrule: False


ruleorder: honest_queued > honest
