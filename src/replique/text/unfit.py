"""Slurs, sexual words and the strongest swearing, in English and then in French."""

import re

UNFIT = re.compile(
    r"""f[u*]+ck|cocksuck|\b(
    nigg\w*|negro\w*|darkie\w*|coons?|jigaboo\w*|spics?|spicks?|wetback\w*|beaners?|chinks?
    |chinam[ae]n|gooks?|japs?|kikes?|yids?|hebes?|wops?|dagos?|guineas|polacks?|krauts?|injuns?
    |redskins?|squaws?|half-?breeds?|ragheads?|towelheads?|honk(y|ie)s?|fags?|fagg\w*|dykes?|homos?
    |queers?|trann(y|ies)|retard(s|ed)?|cunts?|twats?|puss(y|ies)|cocks?|dicks|dickhead\w*|pricks?
    |tits?|titt\w*|blow-?\ ?jobs?|hand-?jobs?|dildo\w*|cum|cumming|orgasm\w*|masturbat\w*
    |jerk\w*\ off|hard-?ons?|penis\w*|vagina\w*|clit\w*|porn\w*|horny|molest\w*
    |rap(e|es|ed|ing|ist|ists)
    |whor(e|es|ing|ehouse)|sluts?|\w*bitch\w*|assholes?|(my|your|his|her|a|big)\ dick
    |n[eè]gres?|p[ée]d[ée]s?|putes?|putain|salopes?|connard\w*|connasse\w*|encul\w*|baiser?z?
    )\b""",
    re.IGNORECASE | re.VERBOSE,
)
